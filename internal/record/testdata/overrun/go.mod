module overrun

go 1.21
