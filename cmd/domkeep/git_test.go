package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// repository returns a new one that is set up by the manual's own lines, and a way to run commands in it.
func repository(t *testing.T) (dir string, run func(script string) (string, error)) {
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		Missing(t, "git and a shell")
	}
	dir, bin := t.TempDir(), t.TempDir()
	self, err := os.Executable()
	Must(t, err)
	Must(t, os.Symlink(self, filepath.Join(bin, "domkeep")))
	run = func(script string) (string, error) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"BE_DOMKEEP=1", "PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + bin, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C"}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	setUp := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(readFile(t, Path("docs/git.md")))[1]
	if out, err := run("git init -qb main; git config user.name t; git config user.email t@example.test\n" + setUp); err != nil {
		t.Fatal(out)
	}
	return dir, run
}

func TestGitMergesRebasesAndDiffsByMeaning(t *testing.T) {
	dir, run := repository(t)
	must := func(script string) string {
		t.Helper()
		out, err := run(script)
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return out
	}
	const name = "-my vm.xml"
	with := func(targets ...string) (disks string) {
		for _, target := range targets {
			disks += "    <disk type='file'><source file='/" + target + "'/><target dev='" + target[:3] + "'/></disk>\n"
		}
		return "<domain type='qemu'>\n  <name>a</name>\n  <devices>\n" + disks + "    <graphics type='vnc' passwd='hunter2'/>\n  </devices>\n</domain>\n"
	}
	commit := func(branch, domain, other string) {
		write(t, dir, name, domain)
		write(t, dir, "pom.xml", "<project>\n"+other+"\n</project>\n")
		must("git add -A; git commit -qm " + branch + "; git branch " + branch + "; git checkout -q --detach base")
	}
	commit("base", with("vda"), "a\n\n\nb")
	commit("one", with("vda", "vdb"), "A\n\n\nb")
	commit("two", with("vda", "vdc"), "a\n\n\nB")
	commit("clash", with("vdb-other", "vda"), "c\n\n\nb")

	for _, script := range []string{"git checkout -q --detach one; git merge -q two -m m", "git checkout -q --detach two; git rebase -q one"} {
		must(script)
		Same(t, readFile(t, filepath.Join(dir, name)), with("vda", "vdb", "vdc"))
		Contains(t, readFile(t, filepath.Join(dir, "pom.xml")), "A\n\n\nB")
	}
	out, err := run("git checkout -q --detach one; git merge clash")
	Fails(t, err, "exit status 1")
	Contains(t, out, name+": conflict at /domain/devices/disk[target/@dev='vdb']", "ours: disk vdb added", "pom.xml: conflict", "CONFLICT")
	Same(t, strings.Count(readFile(t, filepath.Join(dir, name))+readFile(t, filepath.Join(dir, "pom.xml")), "<<<<<<< ours"), 2)
	Contains(t, must("git diff --cached"), "* Unmerged path "+name)
	must("git merge --abort")

	Contains(t, must("git diff base one"), "+ disk vdb added", "-a\n+A\n")
	Contains(t, must("git mv -- '"+name+"' new.xml; git diff HEAD"), "a/"+name+" b/new.xml", "no change in meaning")
	out = must("git diff --no-renames HEAD")
	Contains(t, out, "deleted file", "- name removed", "new file", "+ name added")
	Same(t, strings.Contains(out, "hunter2"), false)

	must("git commit -qm moved")
	for text, want := range map[string]string{
		strings.Replace(with("vda"), "</devices>", "", 1): "the new file is malformed: line 7", "": "not shown", "<other/>": "not shown",
	} {
		write(t, dir, "new.xml", text)
		write(t, dir, "pom.xml", "<project>\nbroken\n")
		out = must("git diff")
		Contains(t, out, want, "--no-ext-diff", "+broken")
		Same(t, strings.Contains(out+must("git diff -R"), "hunter2"), false)
	}
}

func TestMerge(t *testing.T) {
	dir := t.TempDir()
	file := func(name, vcpus string) string { return write(t, dir, name, Domain("\n<vcpu>"+vcpus+"</vcpu>\n")) }
	base, ours, theirs := file("base", "1"), file("ours", "2"), file("theirs", "4")
	Same(t, domkeep("", "merge", base, base, theirs).is(t, 0).stdout, readFile(t, theirs))
	domkeep("", "merge", base, ours, theirs, "--json", "--marker-size", "9").is(t, 1, `"kind": "value"`, "\n<<<<<<<<< ours\n<vcpu>2</vcpu>\n=========\n")
	Same(t, readFile(t, ours), readFile(t, file("again", "2")))
	domkeep("", "merge", base, ours, dir+"/none", "-w").is(t, 2, "none: no such file")
	domkeep("", "merge", base, "-", theirs, "-w").is(t, 2, "must be a file")
	Same(t, domkeep("", "merge", write(t, dir, "empty", ""), ours, theirs, "-w").is(t, 1, "different values").stdout, "")
	domkeep("", "lint", ours).is(t, 2, "conflict marker")
}
