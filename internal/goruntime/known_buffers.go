package goruntime

var bufferTypes = []*Known{
	aBuffer("bytes.Buffer", window{"buf", "off", ""}),
	aBuffer("bytes.Reader", window{"s", "i", ""}),
	aBuffer("strings.Reader", window{"s", "i", ""}),
	aBuffer("strings.Builder", window{"buf", "", ""}),
	aBufferedStream("bufio.Reader", "unread", window{"buf", "r", "w"}, "rd"),
	aBufferedStream("bufio.Writer", "unflushed", window{"buf", "", "n"}, "wr"),
}

// A window names the field that has a buffer's bytes, and those that have the
// indexes of the part that is not spent. "" is the start or the end.
type window struct{ bytes, from, to string }

func (w window) layout() []string {
	layout := []string{w.bytes}
	for _, index := range []string{w.from, w.to} {
		if index != "" {
			layout = append(layout, index)
		}
	}
	return layout
}

func (w window) copy(c Copier) {
	var from, to Copier
	if w.from != "" {
		from = c.Field(w.from)
	}
	if w.to != "" {
		to = c.Field(w.to)
	}
	c.Field(w.bytes).Window(from, to)
}

func (w window) read(c Cursor) Cursor {
	from, to := int64(0), c.Field(w.bytes).Len()
	if w.to != "" {
		to = c.Field(w.to).Int()
	}
	if w.from != "" {
		from = min(c.Field(w.from).Int(), to) // Seek can take a reader past its end
	}
	return c.Field(w.bytes).Window(from, to)
}

// aBuffer is shown as the text that is left in it.
func aBuffer(name string, w window) *Known {
	return &Known{
		Name: name, Layout: w.layout(), Free: true, Transparent: true, Copy: w.copy,
		Contents: func(c Cursor) Contents { return Contents{Instead: w.read(c)} },
	}
}

// aBufferedStream is shown as that text, the stream behind it, and its error.
func aBufferedStream(name, textName string, w window, stream string) *Known {
	return &Known{
		Name: name, Layout: append(w.layout(), stream, "err"),
		Copy: func(c Copier) {
			w.copy(c)
			c.Field(stream).Show()
			c.Field("err").Show()
		},
		Contents: func(c Cursor) Contents {
			return Contents{Parts: []Part{
				{Name: textName, Value: w.read(c)}, {Name: stream, Value: c.Field(stream)}, {Name: "err", Value: c.Field("err")},
			}}
		},
	}
}
