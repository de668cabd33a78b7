package difftest_test

import (
	"fmt"

	"github.com/google/go-cmp/cmp"

	"github.com/domkeep/domkeep/diff/difftest"
)

func Example() {
	type vm struct{ Name, XML string }
	a := vm{"node", `<domain><memory unit='GiB'>1</memory></domain>`}
	b := vm{"node", `<domain><memory unit="MiB">1024</memory></domain>`}
	fmt.Println(cmp.Equal(a, b), cmp.Equal(a, b, difftest.Equate()))
	// Output: false true
}
