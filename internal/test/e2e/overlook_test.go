//go:build linux

package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

func tree(t *testing.T, xml []byte) *etree.Document {
	t.Helper()
	doc := etree.NewDocument()
	Must(t, doc.ReadFromBytes(xml))
	return doc
}

// valuesByPlace returns the attributes and texts of a domain, under paths such as /devices/disk@type.
func valuesByPlace(t *testing.T, xml []byte) map[string][]string {
	places := map[string][]string{}
	for _, e := range tree(t, xml).FindElements("/domain//*") {
		path := strings.TrimPrefix(e.GetPath(), "/domain")
		if e.Space != "" || strings.HasPrefix(path, "/metadata") {
			continue
		}
		for _, a := range e.Attr {
			places[path+"@"+a.Key] = append(places[path+"@"+a.Key], a.Value)
		}
		if text := strings.TrimSpace(e.Text()); text != "" {
			places[path+"@"] = append(places[path+"@"], text)
		}
	}
	return places
}

func several(t *testing.T, xml []byte, place string) bool {
	path, _, _ := strings.Cut(place, "@")
	return len(tree(t, xml).FindElements("/domain"+path)) > 1
}

// withValue sets a value at the first element of a place, which it makes if need be.
func withValue(t *testing.T, xml []byte, place, value string) []byte {
	doc := tree(t, xml)
	path, attr, _ := strings.Cut(place, "@")
	e := doc.FindElement("/domain" + path)
	if e == nil {
		e = doc.Root()
		for _, step := range strings.Split(path, "/")[1:] {
			if e.SelectElement(step) == nil {
				e.CreateElement(step)
			}
			e = e.SelectElement(step)
		}
	}
	if attr == "" {
		e.SetText(value)
	} else {
		e.CreateAttr(attr, value)
	}
	changed, err := doc.WriteToBytes()
	Must(t, err)
	return changed
}

// otherValues returns values that might stand at a place instead of old.
func otherValues(place, old string) []string {
	path, attr, _ := strings.Cut(place, "@")
	if attr == "arch" {
		return []string{"i686", "x86_64"} // libvirt would take seconds to look at each other emulator
	}
	var values []string
	if term := vocabulary.Domain().At(path).Attr(attr); term != nil {
		values = term.Texts()
	}
	if number, err := strconv.ParseInt(old, 0, 64); err == nil {
		return append(values, strconv.FormatInt(max(2*number, 2), 10), strconv.FormatInt(number/2, 10), "5901", "24")
	}
	return append(values, old+"x", strings.TrimRight(old, "0123456789abcdef")+strings.Repeat("1", len(old)-len(strings.TrimRight(old, "0123456789abcdef"))), "Nehalem", "e1000")
}

// libvirtsChoice matches the places where no value is more the default than another: a VM's
// identity, and what depends on the host. docs/apply.md lists them. Only a declaration makes them drift.
var libvirtsChoice = regexp.MustCompile(`^/cpu@migratable$|^/(uuid|genid|os/(type|loader|nvram|firmware).*|seclabel|cpu/numa/cell/distances.*|iothreadids.*)@|` +
	`^/devices/(emulator|.*/address(/zpci)?|interface/(mac|virtualport/parameters)|controller/(target|model|master)|memory/uuid)@|` +
	`^/devices/(controller@index|tpm/backend@version|(serial|console|parallel)/target@port)$`)

// Wherever libvirt adds, drops or respells a value, drift must still see another value that libvirt keeps.
func TestARealChangeWhereLibvirtHasADefaultIsDrift(t *testing.T) {
	t.Parallel()
	dumps, libvirt := installedDumps(t), libvirttest.Start(t)
	tries, shown := map[string]int{}, 0
	for _, j := range dumps {
		declared, dumped := valuesByPlace(t, j.Input), valuesByPlace(t, j.Dump)
		all := maps.Clone(declared)
		maps.Copy(all, dumped)
		for _, place := range slices.Sorted(maps.Keys(all)) {
			if slices.Equal(declared[place], dumped[place]) || tries[place] >= 3 || len(all[place]) > 1 || len(declared[place]) > 1 || several(t, j.Input, place) {
				continue
			}
			tries[place]++
			for _, value := range otherValues(place, all[place][0]) {
				if value == all[place][0] || slices.Contains(declared[place], value) {
					continue
				}
				changed, err := libvirt.Dump(t, withValue(t, j.Dump, place, value))
				if err != nil || !slices.Equal(valuesByPlace(t, changed)[place], []string{value}) {
					continue
				}
				desired, o := j.Input, reconcile.Options{Prune: declared[place] == nil, Libvirt: j.Version}
				if (declared[place] == nil || place == "/os/type@machine") && libvirtsChoice.MatchString(place) {
					desired, o.Prune = j.Dump, false
				}
				if len(driftOf(t, Parse(t, changed), Parse(t, desired), o)) == 0 {
					t.Errorf("%s: %s is %q, where %q was declared and %q dumped, and that is no drift", j.Name, place, value, declared[place], dumped[place])
				}
				tries[place], shown = 3, shown+1
				break
			}
		}
	}
	t.Logf("FIGURE libvirt %s: of %d places where a dump differs from its input, %d take another value, and drift must see it", libvirt.Version, len(tries), shown)
	if shown < 100 {
		t.Error("too few places were tried")
	}
}
