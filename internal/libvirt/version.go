package libvirt

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
)

// Version is a release of libvirt: 11_03 is 11.3. The zero value is none in particular.
type Version int

// DefaultVersion is the libvirt whose behaviour is predicted unless another is named.
const DefaultVersion Version = 11_03

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/100, v%100) }

// Versions returns the releases that domkeep is checked against, oldest first.
var Versions = sync.OnceValue(func() (all []Version) {
	for _, text := range vocabulary.Domain().Versions {
		all = append(all, readVersion(text))
	}
	return all
})

// ParseVersion reads "11.3" or "11.3.0", and "" as the zero Version. It takes
// any release from the oldest to the newest of Versions.
func ParseVersion(text string) (Version, error) {
	if text == "" {
		return 0, nil
	}
	known := Versions()
	if v := readVersion(text); v >= known[0] && v <= known[len(known)-1] {
		return v, nil
	}
	return 0, fmt.Errorf("%.40q is not a libvirt version that domkeep knows; name one of %s, or a release between them",
		text, strings.Join(vocabulary.Domain().Versions, ", "))
}

// readVersion returns 0 for what is no release. libvirt makes eleven a year, from .0 to .10.
func readVersion(text string) Version {
	var numbers []uint64
	for _, part := range strings.Split(text, ".") {
		number, err := strconv.ParseUint(part, 10, 8)
		if err != nil {
			return 0
		}
		numbers = append(numbers, number)
	}
	if len(numbers) < 2 || len(numbers) > 3 || numbers[1] > 10 {
		return 0
	}
	return Version(numbers[0]*100 + numbers[1])
}

// lacks reports whether v is known to lack a name or value that came after the release named.
// A release between two known ones may have it.
func (v Version) lacks(after string) bool { return v != 0 && after != "" && v <= readVersion(after) }

// OrDefault returns DefaultVersion for the zero Version.
func (v Version) OrDefault() Version { return cmp.Or(v, DefaultVersion) }

// Nearest returns v or, if it is older or newer than all of Versions, the nearest of those.
func (v Version) Nearest() Version {
	known := Versions()
	return min(max(v, known[0]), known[len(known)-1])
}
