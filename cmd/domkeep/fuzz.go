package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
)

type fuzzFlags struct {
	time, timeout time.Duration
	seed          uint64
	strict        bool
	allow         []string
}

type fuzzResult struct {
	Seed    uint64   `json:"seed"`
	Tried   int      `json:"tried"`
	Refused int      `json:"refused"`
	Swept   bool     `json:"swept"`
	Lost    []string `json:"lost"`
	// Untested has the paths that the program refuses.
	Untested []string `json:"untested"`
	Failure  string   `json:"failure,omitempty"`
	Input    string   `json:"input,omitempty"`
}

func (a *app) fuzzCommand() *cobra.Command {
	var flags fuzzFlags
	cmd := command("fuzz COMMAND [ARG...]", `Find what a program's rewrite loses.

COMMAND reads a domain on standard input and prints one. It is run, without a shell,
on domains that have all that libvirt's schema has, and then on random ones. It must
lose nothing that check would report. An exit status other than 0 refuses a domain.
Such a domain is split until what is refused stands alone, and those paths are listed.

The exit status is 1 if something was lost. Then the lost paths are listed, and a
domain is cut down to show the first. It is 1 too if COMMAND crashed, by a signal or
a panic. It is 2 if COMMAND cannot run, hangs, or refuses every domain.`,
		`  domkeep fuzz --time 1s -- cat
  domkeep fuzz --time 1s --strict --allow //iotune --seed 7 --timeout 5s -- sed /_sec/d`,
		func(args []string) error { return a.fuzz(args, flags) })
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().DurationVar(&flags.time, "time", 30*time.Second,
		"how long to try random domains, once the schema is swept; cutting a domain down may take as long again")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 10*time.Second, "how long one run of COMMAND may take")
	cmd.Flags().Uint64Var(&flags.seed, "seed", 1, "the `NUMBER` that decides the random domains")
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "fail on any setting that is dropped")
	cmd.Flags().StringArrayVar(&flags.allow, "allow", nil, "accept the loss of what `XPATH` selects, and of all inside it")
	cmd.Flags().BoolVar(&a.json, "json", false, "report as JSON")
	return cmd
}

func (f fuzzFlags) policy(input *domainxml.Document) diff.Policy {
	// fuzzFlags.check has reported any fault in the expressions.
	policy, _ := allowing(diff.Policy{Strict: f.strict}, input, f.allow)
	return policy
}

func (f fuzzFlags) check() error {
	if f.time <= 0 || f.timeout <= 0 {
		return errors.New("--time and --timeout must be more than 0; write one such as 30s")
	}
	sample, err := domainxml.Parse(fuzz.Domain(nil))
	if err == nil {
		_, err = allowing(diff.Policy{}, sample, f.allow)
	}
	return err
}

func (a *app) fuzz(args []string, flags fuzzFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	program := &filter{args: args, timeout: flags.timeout}
	rewrite := func(domain []byte) ([]byte, error) {
		output, err := program.run(ctx, domain)
		if program.trouble != nil {
			giveUp(program.trouble)
		}
		return output, err
	}
	found, err := fuzz.Search(ctx, rewrite,
		fuzz.SearchOptions{Policy: flags.policy, Seed: flags.seed, Time: flags.time, Progress: a.stderr.progress})
	a.stderr.progress("")
	switch {
	case errors.Is(err, fuzz.ErrAllRefused):
		return fmt.Errorf("nothing is known of %s after %s; it must read a domain on standard input, "+
			"print one and exit with 0, but %w", args[0], count(found.Tried, "domain"), err)
	case err != nil:
		return cmp.Or(program.trouble, errInterrupted)
	}
	a.printSearch(found, flags.seed)
	return nil
}

func (a *app) printSearch(s fuzz.Result, seed uint64) {
	result := fuzzResult{Seed: seed, Tried: s.Tried, Refused: s.Refused, Swept: s.Swept, Failure: s.Failure,
		Input: s.Input,
		Lost:  append([]string{}, s.Lost...), Untested: append([]string{}, s.Untested...)}
	summary := fmt.Sprintf("%s tried with seed %d, %d refused", count(s.Tried, "domain"), seed, s.Refused)
	if len(result.Untested) > 0 {
		summary += "; " + count(len(result.Untested), "path") + " could not be tested"
	}
	if s.Failure != "" {
		a.found()
	}
	if a.json {
		printJSON(a.stdout, result)
		return
	}
	list := func(c colour, verb string, paths []string) {
		for _, path := range paths[:min(len(paths), maxLines)] {
			a.stdout.line(c, verb+" "+path)
		}
		a.stdout.rest("", len(paths), "path")
	}
	list(boldRed, "lost", result.Lost)
	list(yellow, "refused", result.Untested)
	if s.Failure == "" {
		a.stdout.text("nothing lost: " + summary)
	} else {
		a.stdout.text(summary + "\n\n" + s.Report)
	}
}
