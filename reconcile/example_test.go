package reconcile_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/reconcile"
)

func parse(content string) *domainxml.Document {
	d, err := domainxml.Parse([]byte("<domain xmlns:qemu='" + qemuns.URI + "'>" + content + "</domain>"))
	if err != nil {
		log.Fatal(err)
	}
	return d
}

// A rewrite raised the CPU count, and dropped an argument on the way.
func Example() {
	original := parse(`<vcpu>2</vcpu><qemu:commandline><qemu:arg value='-no-reboot'/></qemu:commandline>`)
	damaged := parse(`<vcpu>4</vcpu>`)

	remaining, err := reconcile.Restore(damaged, original)
	fmt.Println(len(remaining), err, qemuns.Args(damaged), damaged.Root().Child("vcpu").Text())
	// Output: 0 <nil> [-no-reboot] 4
}

// Somebody changed the CPU count by hand. The rest is libvirt's doing.
func ExampleDrift() {
	desired := parse(`<memory unit='GiB'>1</memory><vcpu>2</vcpu>`)
	live := parse(`<memory unit='KiB'>1048576</memory><vcpu placement='static'>8</vcpu><on_crash>destroy</on_crash>`)

	drift, err := reconcile.Drift(live, desired, reconcile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(drift)
	// Output: vcpu is 8, want 2 (/domain/vcpu)
}

// With Previous, a setting that the writer no longer declares is removed.
func ExampleApply_previous() {
	previous := parse(`<features><acpi/><smm/></features>`)
	desired := parse(`<features><acpi/></features>`)
	live := parse(`<features><acpi/><apic/><smm state='on'/></features>`)

	_, err := reconcile.Apply(live, desired, reconcile.Options{Previous: previous})
	fmt.Println(live.Root().Child("features"), err)
	// Output: <features><acpi/><apic/></features> <nil>
}

// A writer that drops its last argument does not wipe those of others.
func ExampleApply_otherWriters() {
	previous := parse(`<qemu:commandline><qemu:arg value='-no-reboot'/></qemu:commandline>`)
	desired := parse(`<qemu:commandline/>`)
	live := parse(`<qemu:commandline><qemu:arg value='-no-reboot'/><qemu:arg value='-no-shutdown'/></qemu:commandline>`)

	_, err := reconcile.Apply(live, desired, reconcile.Options{Previous: previous})
	fmt.Println(qemuns.Args(live), err)
	// Output: [-no-shutdown] <nil>
}

// One branch has more CPUs, and the other an argument for QEMU.
func ExampleMerge() {
	base := parse(`<vcpu>2</vcpu>`)
	ours := parse(`<vcpu>4</vcpu>`)
	theirs := parse(`<vcpu>2</vcpu><qemu:commandline><qemu:arg value='-no-reboot'/></qemu:commandline>`)

	merged, err := reconcile.Merge(base, ours, theirs, reconcile.MergeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(merged.Conflicts), merged.Document.Root().Child("vcpu").Text(), qemuns.Args(merged.Document))
	// Output: 0 4 [-no-reboot]
}
