package syntax

// Builder writes new elements straight into their neighbours' style, where Insert would need a
// Template of each. Tags are the program's own, with any prefix that is in scope already:
//
//	b := block.Build(block.Last())
//	b.Open("qemu:arg", "value", "-S")
//	b.Close("qemu:arg")
//	added, err := b.Finish()
type Builder struct {
	insertion
	depth int
	empty bool // the last start tag lacks its end, since it is not known yet if it has children
}

// Build begins children of n that follow after, or that come first if after is nil.
// The caller must call Finish exactly once, which gives the Builder's memory back.
func (n *Node) Build(after *Node) Builder { return Builder{insertion: n.insertionAfter(after)} }

// Open begins an element, with attributes given as name, value, name, value. XML must be able to hold the values.
func (b *Builder) Open(tag string, attrs ...string) {
	if b.empty {
		b.out = append(b.out, '>')
	}
	if b.depth == 0 {
		b.out = append(b.out, b.margin...)
	} else {
		b.indent()
	}
	out := append(append(b.out, '<'), tag...)
	for i := 0; i+1 < len(attrs); i += 2 {
		out = b.appendAttr(append(out, ' '), attrs[i], attrs[i+1])
	}
	b.out, b.count, b.depth, b.empty = out, b.count+1, b.depth+1, true
}

// Close ends the innermost open element.
func (b *Builder) Close(tag string) {
	b.depth--
	if b.empty {
		b.out, b.empty = append(b.out, "/>"...), false
		return
	}
	b.indent()
	b.out = append(append(append(b.out, "</"...), tag...), '>')
}

func (b *Builder) indent() {
	if line := b.line(); line != "" {
		b.out = append(b.out, line...)
		for range b.depth {
			b.out = append(b.out, b.step...)
		}
	}
}
