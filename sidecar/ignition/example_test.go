package ignition_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/ignition"
)

func Example() {
	d, err := domainxml.Parse([]byte(`<domain type='kvm'><os><type arch='x86_64' machine='q35'>hvm</type></os></domain>`))
	if err != nil {
		log.Fatal(err)
	}
	vmi := sidecar.VMI{Namespace: "default", Name: "node-1"}
	vmi.Annotations = map[string]string{ignition.Annotation: `{"ignition":{"version":"3.3.0"}}`}
	if err := ignition.New(ignition.DefaultDir)(vmi, d); err != nil {
		log.Fatal(err)
	}
	fmt.Println(qemuns.Args(d))
	// Output:
	// [-fw_cfg name=opt/com.coreos/config,file=/var/run/kubevirt-ephemeral-disks/ignition-data/default/node-1/data.ign]
}
