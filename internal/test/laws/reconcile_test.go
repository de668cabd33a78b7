package laws

import (
	"maps"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml/xpath"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// The result has what is desired, and what others added unless that is pruned.
func FuzzApply(f *testing.F) {
	fuzzScripts(f, func(t *testing.T, s *script) {
		previous, desired, byHand, prune := s.facts(4), s.facts(4), s.facts(3), s.pick(4) == 0
		live, want := maps.Clone(previous), maps.Clone(desired)
		for key, value := range byHand {
			if previous[key] == "" || desired[key] != "" {
				live[key] = value
			}
			if previous[key] == "" && desired[key] == "" && !prune {
				want[key] = value
			}
		}
		// Unless it is forced, a device that another writer added stays, and so does a disk's image that was set by hand.
		o, held := reconcile.Options{Previous: Parse(t, previous.xml(s)), Prune: prune}, false
		if s.pick(2) == 0 {
			o.Force = xpath.Selector("/domain/devices")
		}
		for key, value := range live {
			isDisk, isNIC := strings.HasPrefix(key, "disk"), strings.HasPrefix(key, "nic")
			if o.Force == nil && desired[key] != "" && value != desired[key] && (isDisk && value != previous[key] || isNIC && previous[key] == "") {
				want[key], held = value, true
			}
		}
		d := Parse(t, live.xml(s))
		changes, err := reconcile.Apply(d, Parse(t, desired.xml(s)), o)
		Must(t, err)
		Same(t, factsIn(t, d.String()).String(), want.String())
		Same(t, changes.Held() != nil, held)
		Same(t, len(changes) > 0 || maps.Equal(live, want), true)
	})
}

// What the rewrite dropped comes back, and so do QEMU's values. Its other changes stay.
func FuzzRestore(f *testing.F) {
	fuzzScripts(f, func(t *testing.T, s *script) {
		original, strict := s.facts(6), s.pick(2) == 0
		damaged := maps.Clone(original)
		for range 1 + s.pick(5) {
			if key := oneOf(s, keys...); s.pick(2) == 0 {
				delete(damaged, key)
			} else if _, has := damaged[key]; has || !strings.HasPrefix(key, "nic") { // a new NIC may be an old one with another MAC
				damaged[key] = s.value()
			}
		}
		want := maps.Clone(damaged)
		for key, value := range original {
			kind, _, _ := strings.Cut(key, " ")
			if kind == "device" || kind == "entry" || kind == "env" || damaged[key] == "" && (strict || kind == "app") {
				want[key] = value
			}
		}
		d := Parse(t, damaged.xml(s))
		_, err := reconcile.RestoreOptions{Strict: strict}.Restore(d, Parse(t, original.xml(s)))
		Must(t, err)
		Same(t, factsIn(t, d.String()).String(), want.String())
	})
}

// A default goes, and anything like one stays.
func FuzzMinimize(f *testing.F) {
	pairs := [][2]string{
		{"<on_reboot>restart</on_reboot>", "<on_reboot>destroy</on_reboot>"},
		{"<on_crash>destroy</on_crash>", "<on_crash>destroy<!-- on purpose --></on_crash>"},
		{"<clock offset='utc'/>", "<clock offset='localtime'/>"},
		{"<currentMemory unit='KiB'>65536</currentMemory>", "<currentMemory unit='MiB'>32</currentMemory>"},
	}
	fuzzScripts(f, func(t *testing.T, s *script) {
		declared, parts := s.facts(4), []string{"<memory unit='MiB'>64</memory>"}
		for _, pair := range pairs {
			parts = append(parts, oneOf(s, "", pair[0], pair[1]))
		}
		dump := strings.Replace(declared.xml(s), "</name>", "</name>"+strings.Join(parts, ""), 1)
		d := Parse(t, dump)
		_, err := reconcile.Minimize(d)
		Must(t, err)
		short := d.String()
		Same(t, factsIn(t, short).String(), declared.String())
		Same(t, strings.Count(short, "<!--"), strings.Count(dump, "<!--"))
		for _, pair := range pairs {
			tag := pair[0][:strings.IndexAny(pair[0], " >")]
			Same(t, strings.Contains(short, tag), strings.Contains(dump, pair[1]))
		}
	})
}
