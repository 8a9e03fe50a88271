package main

import "math/big"

type money struct {
	Cents    int64
	Currency string
}

type person struct {
	Name     string
	Age      *int
	Password string
	Boss     *person
}

type stamp struct{ ID *big.Int }

type bill struct {
	stamp
	Total money
	Payer *person
	Lines []money
}

type ledger struct{ last **bill }

//go:noinline
func own(total money, b *bill, deep *ledger, boxed any, p *person) {}

func init() {
	commands["own"] = []func(int){func(int) {
		age := 41
		newBill := func() *bill {
			boss := &person{Name: string([]byte("bo"))}
			boss.Boss = boss
			return &bill{stamp{big.NewInt(7)}, money{1250, "EUR"}, &person{"ann", &age, "hunter2", boss}, make([]money, 3)}
		}
		last := newBill()
		own(money{5, "USD"}, &bill{}, &ledger{&last}, &[]bill{*newBill()}, newBill().Payer)
	}}
}
