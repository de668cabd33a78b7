//go:build linux

package e2e

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// judged is a domain and what one libvirt made of it.
type judged struct {
	Name        string
	Input, Dump []byte
	Version     string
	recorded    bool // that libvirt does not run here
}

var (
	domainType = regexp.MustCompile(`(<domain[^>]*\stype=.)kvm`)
	emulator   = regexp.MustCompile(`<emulator>[^<]*</emulator>`)
)

// emulated makes a domain fit a host without KVM.
func emulated(xml []byte) []byte {
	return emulator.ReplaceAll(domainType.ReplaceAll(xml, []byte("${1}qemu")), nil)
}

// define returns the files that the installed libvirt defines, with their dumps.
func define(t *testing.T, libvirt *libvirttest.Driver, files []File) (all []judged) {
	t.Helper()
	for _, file := range files {
		input := emulated(file.Data)
		if dump, err := libvirt.Dump(t, input); err == nil {
			all = append(all, judged{Name: file.Name, Input: input, Dump: dump, Version: libvirt.Version})
		}
	}
	return all
}

var installed struct {
	sync.Mutex
	dumps []judged
}

// installedDumps returns the installed libvirt's dumps of people's domains and the corpus. All tests share them.
func installedDumps(t *testing.T) []judged {
	t.Helper()
	installed.Lock()
	defer installed.Unlock()
	if installed.dumps == nil {
		corpus, libvirt := Corpus(t), libvirttest.Start(t)
		people, others := define(t, libvirt, People(t)), define(t, libvirt, corpus)
		if len(people) < 30 || len(others) < 900 {
			t.Fatalf("libvirt defines only %d of people's domains and %d of the corpus", len(people), len(others))
		}
		t.Logf("FIGURE libvirt %s defines %d of people's domains and %d of the corpus", libvirt.Version, len(people), len(others))
		installed.dumps = slices.Concat(people, others)
	}
	return installed.dumps
}

// recordedDumps returns libvirt 12.8's dumps of the corpus.
func recordedDumps(t *testing.T) (all []judged) {
	t.Helper()
	for _, d := range Dumps(t) {
		all = append(all, judged{d.Name, d.Data, d.Dump, "12.8", true})
	}
	return all
}

// eachJudge runs a test on the dumps of the installed libvirt, and on those of 12.8.
func eachJudge(t *testing.T, test func(*testing.T, []judged)) {
	t.Run("installed", func(t *testing.T) { test(t, installedDumps(t)) })
	t.Run("12.8", func(t *testing.T) { test(t, recordedDumps(t)) })
}

// inShards splits a test that mostly waits over several drivers. mine says whether a piece of work is this shard's.
func inShards(t *testing.T, count uint32, test func(t *testing.T, libvirt *libvirttest.Driver, mine func(key string) bool)) {
	for shard := range count {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			test(t, libvirttest.Start(t), func(key string) bool { return crc32.ChecksumIEEE([]byte(key))%count == shard })
		})
	}
}
