module github.com/domkeep/domkeep

go 1.23.0

require (
	github.com/antchfx/xpath v1.4.1
	github.com/beevik/etree v1.8.1
	github.com/google/go-cmp v0.6.0
	github.com/spf13/cobra v1.8.1
	github.com/spf13/pflag v1.0.5
	golang.org/x/term v0.30.0
	libvirt.org/go/libvirtxml v1.11000.1
)

require (
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	golang.org/x/sys v0.31.0 // indirect
)
