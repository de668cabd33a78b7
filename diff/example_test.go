package diff_test

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
)

func Example() {
	before := `<domain xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <qemu:commandline>
    <qemu:arg value='-fw_cfg'/>
    <qemu:arg value='name=opt/com.coreos/config,file=/srv/node.ign'/>
  </qemu:commandline>
</domain>`
	var loss *diff.LossError
	if errors.As(diff.Check([]byte(before), []byte("<domain/>")), &loss) {
		fmt.Println(loss.Lost[0].Loss, loss.Lost[0].Line, loss.Lost[0].Path)
	}
	// Output: fw_cfg 4 /domain/qemu:commandline/qemu:arg[2]
}

func ExampleCompare() {
	before, _ := domainxml.Parse([]byte(`<domain><memory unit='GiB'>1</memory><vcpu>2</vcpu></domain>`))
	after, _ := domainxml.Parse([]byte(`<domain><vcpu>4</vcpu><memory unit="KiB">1048576</memory></domain>`))
	fmt.Print(diff.Compare(before, after))
	// Output: vcpu changed from 2 to 4 (line 1, /domain/vcpu)
}
