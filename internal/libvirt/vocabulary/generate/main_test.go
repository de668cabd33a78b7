package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func schemas(t *testing.T, domain string) string {
	dir := t.TempDir()
	Must(t, os.WriteFile(filepath.Join(dir, "domain.rng"), []byte(`<grammar xmlns="http://relaxng.org/ns/structure/1.0">
		<define name="domain"><element name="domain">`+domain+`</element></define>
		<define name="path"><data type="string"/></define>
		<define name="store"><element name="store"><optional><ref name="store"/></optional></element></define></grammar>`), 0o600))
	return dir
}

func TestTwoVersionsMakeOneTable(t *testing.T) {
	variant := func(kind, attr string) string {
		return `<group><attribute name="type"><value>` + kind + `</value></attribute><element name="source"><attribute name="` + attr + `"><ref name="path"/></attribute></element></group>`
	}
	disks := func(variants string) string {
		return `<zeroOrMore><element name="disk"><choice>` + variants + `</choice></element></zeroOrMore><ref name="store"/>`
	}
	table, err := extend("domain", schemas(t, `<element name="old"><text/></element>`+disks(variant("file", "file"))), "1.0")
	Must(t, err)
	table, err = extend(table, schemas(t, disks(variant("file", "file")+variant("block", "dev"))+
		`<element name="arg" ns="http://libvirt.org/schemas/domain/qemu/1.0"><element><anyName/></element></element>`), "2.0")
	Must(t, err)
	_, table, _ = strings.Cut(table, "\n\n")
	Same(t, table, `domain 1.0 2.0
	disk*
		@type file|block~1.0
		source!
			@file <path> ../@type:file!block
			@dev~1.0 <path> ../@type:block!file
	store!
		store =/store
	qemu:arg!~1.0
		*
	old!
		. <text>
`)
}

func TestWhatTheGeneratorDoesNotKnowIsAnError(t *testing.T) {
	_, err := extend("domain", schemas(t, "<mixed/>"), "1.0")
	Fails(t, err, "does not know <mixed>")
	_, err = extend("domain 1.0 2.0", schemas(t, ""), "1.0")
	Fails(t, err, "oldest first")
}

func TestTheTablesAreCurrent(t *testing.T) {
	for _, file := range []string{"domain.txt", "network.txt", "pool.txt"} {
		table, err := os.ReadFile("../" + file)
		Must(t, err)
		again, err := extend(string(table), Shared(t, "libvirt-12.8/schemas"), "12.8")
		Must(t, err)
		if again != string(table) {
			t.Errorf("libvirt 12.8's schemas change %s; run go generate", file)
		}
	}
}

func TestTheTablesHaveAllThatTheInstalledLibvirtDoes(t *testing.T) {
	seen := map[*vocabulary.Content]bool{}
	var walk func(path string, installed, table *vocabulary.Content)
	walk = func(path string, installed, table *vocabulary.Content) {
		for _, term := range installed.Terms {
			ours := table.Term(term.Name)
			if ours == nil {
				t.Errorf("%s/%s is missing; run go generate", path, term.Name)
				continue
			}
			for _, text := range term.Texts() {
				if _, listed := ours.Value(text); !listed {
					t.Errorf("%s/%s lacks the value %s", path, term.Name, text)
				}
			}
			if term.Content != nil && !seen[term.Content] {
				seen[term.Content] = true
				walk(path+"/"+term.Name, term.Content, ours.Content)
			}
		}
	}
	for _, v := range []*vocabulary.Vocabulary{vocabulary.Domain(), vocabulary.Network(), vocabulary.Pool()} {
		g, err := readGrammar("/usr/share/libvirt/schemas", v.Name)
		if err != nil {
			Missing(t, "libvirt's schemas: "+err.Error())
		}
		walk("/"+v.Name, g.facts(), v.Root)
	}
}
