// Package laws fuzzes each writer against a model that shares no code with the product. The
// domains are small, so that a run takes thousands of inputs a second; each makes several edits.
package laws
