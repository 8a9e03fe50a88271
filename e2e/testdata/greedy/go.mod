module greedy

go 1.21
