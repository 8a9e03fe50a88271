package term

// Reset empties the pool and keeps its room, for one who analyses many functions in a row.
func (p *Pool) Reset() {
	clear(p.terms[1:])
	p.terms = p.terms[:1]
	clear(p.ids)
}
