package torture

import (
	"fmt"
	"strconv"
)

// A Shape says which nodes a round's cluster has.
type Shape struct {
	Voters int
	// Standby adds one node that never votes.
	Standby bool
}

// String gives the form that --sizes takes, such as 3 or 3+standby.
func (s Shape) String() string {
	if s.Standby {
		return fmt.Sprintf("%d+standby", s.Voters)
	}
	return strconv.Itoa(s.Voters)
}

// UnmarshalText accepts only the shapes on which every fault can take effect.
func (s *Shape) UnmarshalText(text []byte) error {
	for _, known := range []Shape{{1, false}, {3, false}, {5, false}, {3, true}, {5, true}} {
		if known.String() == string(text) {
			*s = known
			return nil
		}
	}
	return fmt.Errorf("%q is none of 1, 3, 5, 3+standby and 5+standby", text)
}

// label names the shape in the run's output.
func (s Shape) label() string {
	if s.Standby {
		return s.String()
	}
	return s.String() + "-node"
}
