package engine

import "context"

// SourceHere looks on this machine for a file of a running build. The error is a sentence for the user.
func (e *Engine) SourceHere(ctx context.Context, build, file string) ([]byte, error) {
	b, err := e.builds.Find(build)
	if err != nil {
		return nil, err
	}
	return b.SourceHere(ctx, file)
}

// SourceMayHaveCome has the files that plans lack asked for again.
func (e *Engine) SourceMayHaveCome() { e.builds.SourceMayHaveCome() }
