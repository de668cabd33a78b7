package main

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
)

// A file is a domain, a network or a pool, or holds one or two domains, as a snapshot does, or is some other XML.

// loadDefinitions reads a file that must be a domain, a network or a pool, or hold a domain.
func (a *app) loadDefinitions(name string) (*domainxml.Document, error) {
	d, err := a.load(name)
	if err != nil {
		return nil, err
	}
	return d, about(name, mustHold(d, d.Definitions()))
}

// mustHold says what a document is instead, if none of the definitions that were looked for is in it.
func mustHold(d *domainxml.Document, found []*domainxml.Document) error {
	if found == nil {
		_, notDomain := domainxml.Parse(d.Bytes())
		return errors.Unwrap(notDomain)
	}
	return nil
}

func eachDomain(d *domainxml.Document, visit func(*domainxml.Document) error) error {
	if err := mustHold(d, d.Domains()); err != nil {
		return err
	}
	return eachDefinition(d, visit)
}

func eachDefinition(d *domainxml.Document, visit func(*domainxml.Document) error) error {
	for _, dom := range d.Definitions() {
		if err := visit(dom); err != nil && dom != d {
			return fmt.Errorf("in <%s>: %w", dom.Root().Name(), err)
		} else if err != nil {
			return err
		}
	}
	return mustHold(d, d.Definitions())
}

// counterpart returns the domain in d that stands for the same definition as another: the
// running one or the persistent one. It returns nil if d is nil.
func counterpart(d, other *domainxml.Document) *domainxml.Document {
	domains := d.Definitions()
	if domains == nil {
		return nil
	}
	persistent := other.Root().Name() == "inactiveDomain" || !isHeld(other) && other.Root().Attr("id") == ""
	for _, dom := range domains {
		if persistent == (dom.Root().Name() == "inactiveDomain") {
			return dom
		}
	}
	return domains[0]
}

// listing is what a command that lists says of a domain, as JSON and as lines.
type listing interface{ lines() []string }

// list runs a command that lists something of each domain in a file. Two domains stand under their tags.
func (a *app) list(name string, of func(*domainxml.Document) (listing, error)) error {
	return a.view(name, func(d *domainxml.Document) error {
		several, byTag := len(d.Domains()) > 1, map[string]listing{}
		err := eachDomain(d, func(dom *domainxml.Document) error {
			result, err := of(dom)
			switch tag := dom.Root().Name(); {
			case result == nil:
				return err
			case a.json && several:
				byTag[tag] = result
			case a.json:
				printJSON(a.stdout, result)
			case several:
				a.stdout.line(cyan, "<"+tag+">")
				fallthrough
			default:
				for _, line := range result.lines() {
					a.stdout.line(plain, line)
				}
			}
			return err
		})
		if len(byTag) > 0 {
			printJSON(a.stdout, byTag)
		}
		return err
	})
}

// isHeld reports whether a domain is inside another document, such as a snapshot.
func isHeld(domain *domainxml.Document) bool { return domain.Root().Path() != "/domain" }
