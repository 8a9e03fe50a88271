module failing

go 1.20
