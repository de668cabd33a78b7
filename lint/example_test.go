package lint_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/qemuns"
)

func Example() {
	d, err := domainxml.Parse([]byte(`<domain type='kvm'>
  <qemu:commandline>
    <qemu:arg value='-no-reboot'/>
  </qemu:commandline>
</domain>`))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range lint.Check(d) {
		fmt.Println(f.Line, f.Severity, f.Rule)
	}
	lint.Fix(d)
	fmt.Println(len(lint.Check(d)), qemuns.Args(d))
	// Output:
	// 2 error unbound-prefix
	// 0 [-no-reboot]
}
