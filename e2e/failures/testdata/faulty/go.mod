module faulty

go 1.20
