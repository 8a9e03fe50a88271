// Package model shares its name with another. Its methods are all inlined.
package model

type Status string

const Paid Status = "paid"

type Item struct {
	SKU  string
	Tags []string
	qty  int32
}

func NewItem(sku string, qty int32, tags []string) Item { return Item{sku, tags, qty} }

func (i Item) Qty() int32 { return i.qty }

type Name string

func (n Name) String() string { return string(n) }

type Owner struct {
	name     Name
	password string
}

func NewOwner(name string) *Owner { return &Owner{Name(name), "hunter2"} }

func (o *Owner) Name() Name {
	if o == nil {
		return ""
	}
	return o.name
}

func (o *Owner) Phrase() string { return o.password }
