package lint

// Rules lets the tests check that each rule is tried and documented.
var Rules = rules
