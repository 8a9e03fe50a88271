module example.test/torn

go 1.21
