package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/domainxml"
)

// git runs one of git's commands that exit with the number of their findings, and reports whether there were any.
func git(args ...string) (output []byte, found bool, _ error) {
	const mostFindings = 127
	output, err := exec.Command("git", args...).Output()
	exit := new(exec.ExitError)
	switch {
	case err == nil:
		return output, false, nil
	case !errors.As(err, &exit):
		return nil, false, fmt.Errorf("only git can deal with it as text: %w; install git", err)
	case exit.ExitCode() < 0 || exit.ExitCode() > mostFindings:
		return nil, false, fmt.Errorf("git %s cannot deal with it as text either: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return output, true, nil
}

// mergeAsText is git's own merge of a base, ours and theirs.
func mergeAsText(texts [3][]byte, markerSize int) (result []byte, conflicts bool, err error) {
	defer holdSignals()() // The copies may hold secrets, and must not stay behind.
	folder, err := os.MkdirTemp("", "domkeep-merge-")
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	var paths [3]string
	for i, text := range texts {
		paths[i] = filepath.Join(folder, strconv.Itoa(i))
		if err := os.WriteFile(paths[i], text, 0o600); err != nil {
			return nil, false, err
		}
	}
	return git("merge-file", "--stdout", "--marker-size="+strconv.Itoa(markerSize),
		"-L", "ours", "-L", "base", "-L", "theirs", "--", paths[1], paths[0], paths[2])
}

// isCalledByGit reports whether operands are those that git gives an external diff: a path, two files each with its
// hash and its mode, and for a rename two more. An unmerged file has only its path.
func isCalledByGit(args []string) bool {
	return len(args) == 7 || len(args) == 9 || len(args) == 1 && os.Getenv("GIT_DIFF_PATH_COUNTER") != ""
}

// comment also matches inside CDATA, which at worst gives a needless hint.
var comment = regexp.MustCompile(`(?s)<!--.*?-->`)

// libvirtsTag tells a malformed file that was meant for libvirt from any other text.
var libvirtsTag = regexp.MustCompile(`(?m)^\W*(<\?xml[^>]*>)?</?(domain\w*|network|pool)\b`)

// diffForGit prints what has changed in one file. That is no finding, since git stops at any status but 0.
func (a *app) diffForGit(args []string) error {
	path := args[0]
	if len(args) == 1 {
		a.stdout.line(plain, "* Unmerged path "+path)
		return nil
	}
	names, newPath := [2]string{args[1], args[4]}, path
	if len(args) == 9 {
		newPath = args[7]
	}
	a.stdout.line(cyan, "diff --domkeep a/"+path+" b/"+newPath)
	var documents [2]*domainxml.Document
	var asText, mayHoldSecrets bool
	for i, name := range names {
		if name == "/dev/null" { // git writes this name on every system.
			a.stdout.line(plain, [...]string{"new file", "deleted file"}[i])
			continue
		}
		data, err := os.ReadFile(name)
		if err != nil {
			return about(name, err)
		}
		documents[i], err = domainxml.ParseAny(data)
		isBroken := err != nil && libvirtsTag.Match(data)
		if isBroken {
			a.stdout.line(yellow, "the "+[...]string{"old", "new"}[i]+" file is malformed: "+withoutPackage(err))
		}
		asText = asText || !documents[i].IsLibvirts()
		mayHoldSecrets = mayHoldSecrets || documents[i].IsLibvirts() || isBroken
	}
	switch {
	case asText && mayHoldSecrets && !a.showSecrets:
		a.stdout.line(yellow, "not shown, since no secret can be masked in a diff of lines; git diff --no-ext-diff shows it")
		return nil
	case asText:
		return about(path, a.diffAsText(names))
	}
	isEdit := documents[0] != nil && documents[1] != nil
	if isEdit && args[3] != args[6] {
		a.stdout.line(plain, "mode changed from "+args[3]+" to "+args[6])
	}
	changes := a.compare(documents[0], documents[1])
	comments := func(d *domainxml.Document) []string { return comment.FindAllString(d.String(), -1) }
	if a.printReport(a.stdout, changes); len(changes) == 0 {
		a.stdout.line(plain, "no change in meaning; git diff --no-ext-diff shows comments and layout")
	} else if isEdit && !slices.Equal(comments(documents[0]), comments(documents[1])) {
		a.stdout.line(plain, "comments changed too; git diff --no-ext-diff shows them")
	}
	return nil
}

// diffAsText prints the hunks of git's own diff of two files.
func (a *app) diffAsText(names [2]string) error {
	text, _, err := git("diff", "--no-index", "--no-ext-diff", "--no-color", "--", names[0], names[1])
	if hunks := bytes.Index(text, []byte("\n@@ ")); err == nil && len(text) > 0 {
		a.stdout.value(string(bytes.TrimSuffix(text[hunks+1:], []byte("\n"))))
	}
	return err
}
