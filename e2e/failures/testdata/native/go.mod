module native

go 1.20
