package frozen

import "math/rand/v2"

// Seeds returns inputs for Domain that cover every step with every machine, then
// mixes of steps and spellings.
func Seeds() [][]byte {
	seeds := [][]byte{{}}
	for step := range steps {
		for choice := range byte(5) {
			seeds = append(seeds, []byte{0, 0, 0, byte(step), choice, choice})
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		seed := make([]byte, 8+4*i)
		for k := range seed {
			seed[k] = byte(r.Uint32())
		}
		seed[0] = byte(i)
		seeds = append(seeds, seed)
	}
	return seeds
}
