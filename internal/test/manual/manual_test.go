package manual

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func filesEndingIn(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(Path("."))
	Must(t, fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, suffix) {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		return err
	}))
	return files
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// Every Go block is an excerpt of a file that go test compiles.
func TestTheManualsCodeIsCompiled(t *testing.T) {
	var sources string
	for _, source := range filesEndingIn(t, ".go") {
		sources += words(source) + "\n"
	}
	blocks := 0
	for name, page := range filesEndingIn(t, ".md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
			if blocks++; !strings.Contains(sources, words(block[1])) {
				t.Errorf("%s has code that no Go file has:\n%s", name, block[1])
			}
		}
	}
	if blocks < 3 {
		t.Errorf("only %d blocks were found", blocks)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := filesEndingIn(t, ".md")
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := path.Join(path.Dir(name), cmp.Or(link[1], path.Base(name)))
			if _, err := os.Stat(Path(target)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			headings := strings.ToLower(strings.NewReplacer(" ", "-", "'", "", "?", "", ",", "").Replace(pages[target]))
			if link[2] != "" && !strings.Contains(headings, "#-"+link[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", name, target, link[2])
			}
		}
	}
}

func TestEveryPackageHasAnExample(t *testing.T) {
	tests := filesEndingIn(t, "example_test.go")
	for _, line := range strings.Fields(goTool(t, "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")) {
		folder := strings.TrimPrefix(line, "github.com/domkeep/domkeep/")
		if !strings.HasPrefix(folder, "internal/") && !strings.HasPrefix(folder, "examples/") && !strings.Contains(tests[folder+"/example_test.go"], "func Example() {") {
			t.Errorf("%s has no Example", folder)
		}
	}
}

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = Path("."), os.Stderr
	out, err := cmd.Output()
	Must(t, err)
	return string(out)
}

func TestTheExampleProgramsPrintWhatTheManualSays(t *testing.T) {
	Contains(t, filesEndingIn(t, "kubevirt.md")["docs/kubevirt.md"], strings.Split(goTool(t, "run", "./examples/virt-launcher"), "\n\n")[0])
	Same(t, goTool(t, "run", "./examples/hotplug"), string(Read(t, "golden/main-job.xml")))
}

// KubeVirt 1.6 has these versions, so requiring a later one would force an upgrade on it.
func TestGoModStaysWithinKubeVirtsVersions(t *testing.T) {
	ceilings := map[string]string{
		"go": "1.23.0", "libvirt.org/go/libvirtxml": "v1.11000.1", "github.com/google/go-cmp": "v0.6.0", "github.com/spf13/cobra": "v1.8.1",
		"github.com/spf13/pflag": "v1.0.5", "github.com/inconshreveable/mousetrap": "v1.1.0", "golang.org/x/term": "v0.30.0", "golang.org/x/sys": "v0.31.0",
		"golang.org/x/text": "v0.23.0", "golang.org/x/sync": "v0.12.0", "golang.org/x/net": "v0.38.0", "golang.org/x/crypto": "v0.36.0",
		"google.golang.org/grpc": "v1.65.0", "google.golang.org/protobuf": "v1.36.1", "google.golang.org/genproto/googleapis/rpc": "v0.0.0-20240528184218-531527333157",
		"golang.org/x/exp": "v0.0.0-20240719175910-8a7402abbf56",
	}
	notInKubeVirt := map[string]bool{"module": true, "github.com/beevik/etree": true, "github.com/digitalocean/go-libvirt": true}
	for _, line := range strings.Split(filesEndingIn(t, "go.mod")["go.mod"], "\n") {
		fields := strings.Fields(strings.TrimPrefix(line, "require"))
		if len(fields) >= 2 && !notInKubeVirt[fields[0]] && ceilings[fields[0]] != fields[1] {
			t.Errorf("go.mod has %q; the ceiling is %q", line, ceilings[fields[0]])
		}
	}
}

func TestXMLNSIsALeaf(t *testing.T) {
	Same(t, strings.TrimSpace(goTool(t, "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./xmlns")), "github.com/domkeep/domkeep/xmlns")
}

func TestTheLibraryNeedsOnlyTheStandardLibrary(t *testing.T) {
	modules := goTool(t, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}",
		"./xmlns", "./domainxml", "./domainxml/xpath", "./redact", "./qemuns", "./fwcfg", "./pcie", "./diff", "./reconcile", "./lint", "./sidecar", "./fuzz")
	Contains(t, modules, "github.com/domkeep/domkeep")
	Same(t, words(strings.ReplaceAll(modules, "github.com/domkeep/domkeep\n", "")), "")
}

func TestTheCommandsUseOnlyTheAPI(t *testing.T) {
	imports := goTool(t, "list", "-f", `{{join .Imports "\n"}}`, "./cmd/...")
	Contains(t, imports, "github.com/domkeep/domkeep/domainxml")
	for _, path := range strings.Fields(imports) {
		if strings.Contains(path, "/internal/") {
			t.Errorf("a command imports %s; make what it needs a part of the API", path)
		}
	}
}
