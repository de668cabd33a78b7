package xpath_test

import (
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
)

func Example() {
	d, _ := domainxml.Parse([]byte(`<domain><devices><disk><target dev='vda'/><alias name='ua-a'/></disk></devices></domain>`))
	err := xpath.Ensure(d, "/domain/devices/disk[target/@dev=$dev]/iotune/total_iops_sec", "500", xpath.Vars{"dev": "vda"})
	fmt.Println(d, err)
	// Output: <domain><devices><disk><target dev='vda'/><iotune><total_iops_sec>500</total_iops_sec></iotune><alias name='ua-a'/></disk></devices></domain> <nil>
}
