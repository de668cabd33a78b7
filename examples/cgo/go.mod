module github.com/domkeep/domkeep/examples/cgo

go 1.23.0

require (
	github.com/domkeep/domkeep v0.0.0
	libvirt.org/go/libvirt v1.11000.0
)

replace github.com/domkeep/domkeep => ../..
