// Package manual holds the tests that keep the README and docs/ true, and the
// module within the limits that they promise.
package manual
