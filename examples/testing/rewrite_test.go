package rewrite

import (
	"os"
	"testing"

	"github.com/domkeep/domkeep/diff/difftest"
	"github.com/domkeep/domkeep/fuzz"
)

func FuzzDisableCaching(f *testing.F) {
	fuzz.Rewrite(f, DisableCaching, &fuzz.Options{Idempotent: true})
}

func TestDisableCaching(t *testing.T) {
	before, err := os.ReadFile("../../testdata/node.xml")
	if err != nil {
		t.Fatal(err)
	}
	after, err := DisableCaching(before)
	if err != nil {
		t.Fatal(err)
	}
	difftest.Golden(t, "testdata/no-cache.xml", after)
}
