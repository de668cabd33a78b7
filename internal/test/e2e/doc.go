// Package e2e holds the tests that put domkeep's results before real libvirt and QEMU.
package e2e
