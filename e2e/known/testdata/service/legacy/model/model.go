// Package model shares its name with another.
package model

type Item struct{ SKU string }

type Count int
