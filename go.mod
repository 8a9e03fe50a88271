module github.com/borescope/borescope

go 1.26.0
