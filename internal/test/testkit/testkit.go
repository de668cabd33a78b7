// Package testkit holds what the project's own tests share: inputs and short assertions.
package testkit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
)

// QEMU is a declaration of the qemu namespace, for building inputs.
const QEMU = "xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'"

// Missing skips a test that lacks something from outside the repository, or fails
// it if DOMKEEP_REQUIRE_ALL is set, as it is in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("DOMKEEP_REQUIRE_ALL") != "" {
		t.Fatalf("DOMKEEP_REQUIRE_ALL is set, but this test lacks %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// All reports whether DOMKEEP_ALL is set. Slow trials then take the whole corpus, and not a sample.
func All() bool { return os.Getenv("DOMKEEP_ALL") != "" }

var moduleRoot = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // on failure the search ends at once, and reading a file reports it
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
})

// Path returns the path of a file in the repository.
func Path(name string) string { return filepath.Join(moduleRoot(), filepath.FromSlash(name)) }

// Read returns a file from the repository's testdata.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path("testdata/" + name))
	Must(t, err)
	return data
}

// Case parses testdata/cases/NAME.xml, such as "go-prefixed-tag/before".
func Case(t testing.TB, name string) *domainxml.Document {
	t.Helper()
	return Parse(t, Read(t, "cases/"+name+".xml"))
}

// File is a named input.
type File struct {
	Name string
	Data []byte
}

// Files returns the XML files below dir, in order.
func Files(t testing.TB, dir string) []File {
	t.Helper()
	var files []File
	fsys := os.DirFS(dir)
	Must(t, fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".xml") {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files = append(files, File{name, data})
		return err
	}))
	if len(files) == 0 {
		t.Fatalf("no XML files in %s", dir)
	}
	return files
}

// Shared returns the path of something that is under other projects' licences, and so
// outside the repository: in DOMKEEP_SHARED, or else in ../shared.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("DOMKEEP_SHARED"), Path("../shared")), name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, name+" from the shared folder (see CONTRIBUTING.md)")
	}
	return path
}

// Corpus returns the domains of other projects' test suites.
func Corpus(t testing.TB) []File {
	t.Helper()
	return Files(t, Shared(t, "corpus"))
}

// People returns domains that are written as people and their tools write them.
func People(t testing.TB) []File {
	t.Helper()
	return Files(t, Path("testdata/people"))
}

// Parse parses a domain that must be well formed.
func Parse[T string | []byte](t testing.TB, xml T) *domainxml.Document {
	t.Helper()
	d, err := domainxml.Parse([]byte(xml))
	if err != nil {
		t.Fatalf("%v\n%.4000s", err, xml)
	}
	return d
}

// ParseAny parses any document that must be well formed.
func ParseAny[T string | []byte](t testing.TB, xml T) *domainxml.Document {
	t.Helper()
	d, err := domainxml.ParseAny([]byte(xml))
	Must(t, err)
	return d
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Same fails the test unless got is want.
func Same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Fails fails the test unless there is an error whose text holds every part.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// OnlyAdds reports whether after is before with lines added and none changed.
func OnlyAdds(before, after string) bool {
	rest := strings.Split(before, "\n")
	for _, line := range strings.Split(after, "\n") {
		if len(rest) > 0 && line == rest[0] {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

// Entropy returns up to limit random bytes, for fuzz.Domain.
func Entropy(r *rand.Rand, limit int) []byte {
	data := make([]byte, r.IntN(limit+1))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// Domain returns a q35 domain with ACPI, the qemu namespace declared, and the given content.
func Domain(content ...string) string {
	return "<domain type='qemu' " + QEMU + "><name>t</name><memory unit='MiB'>64</memory><os><type arch='x86_64' machine='q35'>hvm</type></os>" +
		"<features><acpi/></features>" + strings.Join(content, "") + "</domain>"
}

// Config is the least that Ignition takes for a config.
const Config = `{"ignition":{"version":"3.4.0"}}`

// Devices returns a <devices> element.
func Devices(xml ...string) string { return "<devices>" + strings.Join(xml, "") + "</devices>" }

// Args returns a <qemu:commandline> with the given values, which it does not escape.
func Args(values ...string) string {
	return "<qemu:commandline><qemu:arg value='" + strings.Join(values, "'/><qemu:arg value='") + "'/></qemu:commandline>"
}

// Sysinfo returns a <sysinfo type='fwcfg'>.
func Sysinfo(entries string) string { return "<sysinfo type='fwcfg'>" + entries + "</sysinfo>" }

// OnS390x moves a Domain to that architecture.
func OnS390x(domain string) string {
	return strings.NewReplacer("x86_64' machine='q35", "s390x' machine='s390-ccw-virtio", "<acpi/>", "").Replace(domain)
}

// Dumped is a domain with libvirt's dump of it.
type Dumped struct {
	File
	Dump []byte
}

// Dumps returns libvirt 12.8's dumps of the corpus.
func Dumps(t testing.TB) (all []Dumped) {
	t.Helper()
	data, err := os.ReadFile(Shared(t, "libvirt-12.8/dumps.jsonl"))
	Must(t, err)
	for lines := json.NewDecoder(bytes.NewReader(data)); lines.More(); {
		var line struct{ Name, Input, Dump string }
		Must(t, lines.Decode(&line))
		all = append(all, Dumped{File{line.Name, []byte(line.Input)}, []byte(line.Dump)})
	}
	return all
}
