package client

import (
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/turnaway"
)

// failures has the last error of each node that a request has tried, so that a
// node that is down does not hide what another has said.
type failures []failure

type failure struct {
	node *redis.Client
	err  error
}

func (f *failures) note(node *redis.Client, err error) {
	others := slices.DeleteFunc(*f, func(old failure) bool { return old.node == node })
	*f = slices.Insert(others, 0, failure{node, err})
}

func (f failures) denials() (n int) {
	for _, one := range f {
		if turnaway.IsDenied(one.err) {
			n++
		}
	}
	return n
}

func (f failures) Error() string {
	var parts []string
	for _, one := range f {
		parts = append(parts, one.node.Options().Addr+": "+one.err.Error())
	}
	return strings.Join(parts, "; ")
}

func (f failures) Unwrap() (errs []error) {
	for _, one := range f {
		errs = append(errs, one.err)
	}
	return errs
}
