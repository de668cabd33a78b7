package fuzz

import "github.com/domkeep/domkeep/internal/fuzzing/frozen"

// Domain turns any bytes into a realistic domain that libvirt's schema accepts.
//
// The first three bytes choose the machine and the spelling: prefixes, the place
// of the declaration, quotes, comments and line ends. The rest add content: all
// kinds of qemu namespace content, Ignition in each form, several applications'
// metadata, devices and PCI topology. Less entropy gives a smaller domain, so that
// Go's fuzzer can shrink.
//
// The same entropy gives the same domain in every release, so a stored fuzz corpus
// keeps its meaning.
func Domain(entropy []byte) []byte { return frozen.Domain(entropy) }
