package arch

import (
	"math/rand/v2"
	"testing"

	"golang.org/x/arch/x86/x86asm"
)

// Few different bytes, among them prefixes, make many texts that start alike and differ in length.
func TestARememberedInstructionIsTheOneThatWouldBeDecoded(t *testing.T) {
	alphabet := []byte{0x48, 0x66, 0xf3, 0x0f, 0x8b, 0x89, 0x04, 0x24, 0x25, 0x44, 0x84, 0x90, 0xb8, 0xc7, 0xe8, 0x1f, 0x00}
	random := rand.New(rand.NewPCG(1, 0))
	for range 200_000 {
		text := make([]byte, 15)
		for i := range 6 {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		text = text[:1+random.IntN(len(text))]
		want, wantErr := x86asm.Decode(text, 64)
		if got, err := firstX86(text); (err != nil) != (wantErr != nil) || err == nil && *got != want {
			t.Fatalf("% x is %v, %v, want %v, %v", text, got, err, want, wantErr)
		}
	}
}
