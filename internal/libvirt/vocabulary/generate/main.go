// Generate adds the facts of one libvirt's schemas to the vocabulary's tables.
// Each table's first line names its root element.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
)

func main() {
	log.SetFlags(0)
	schemas := flag.String("schemas", "", "the folder that holds libvirt's domain.rng")
	version := flag.String("libvirt", "", "the version that the schemas are from; by default the table's newest")
	flag.Parse()
	if *schemas == "" || flag.NArg() == 0 {
		log.Fatal("generate: set LIBVIRT_SCHEMAS to the absolute path of libvirt's schemas, and LIBVIRT_VERSION to their version")
	}
	for _, file := range flag.Args() {
		table, err := os.ReadFile(file)
		if err != nil {
			log.Fatal(err)
		}
		extended, err := extend(string(table), *schemas, *version)
		if err != nil {
			log.Fatal("generate: ", err)
		}
		if err := os.WriteFile(file, []byte(extended), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// extend returns the table with the facts of the schemas in a folder added.
func extend(table, folder, version string) (string, error) {
	v, err := vocabulary.Parse(table)
	if err != nil {
		return "", err
	}
	if version != "" && !slices.Contains(v.Versions, version) {
		v.Versions = append(v.Versions, version)
	}
	if len(v.Versions) == 0 || version != "" && version != v.Versions[len(v.Versions)-1] {
		return "", errors.New("versions go in oldest first; name the table's newest version or a newer one, or empty the table and start again")
	}
	g, err := readGrammar(folder, v.Name)
	if err != nil {
		return "", err
	}
	u := union{merged: map[[2]*vocabulary.Content]*vocabulary.Content{}}
	if n := len(v.Versions); n > 1 {
		u.previous = v.Versions[n-2]
	}
	v.Root = shareEqualContents(u.content(v.Root, g.facts()))
	return v.String(), nil
}
