package bench

import (
	"fmt"
	"os"
	"testing"
)

// writePlot draws a bar for each case's ratio, and a tick for its goal.
func writePlot(b *testing.B, all []comparison) {
	const left, width, top, row = 220, 480, 56, 26
	longest := 1.0
	for _, c := range all {
		longest = max(longest, c.ratio(), c.goal)
	}
	x := func(ratio float64) float64 { return left + ratio/longest*width }
	bottom := top + row*len(all)
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="770" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="22" font-weight="bold">Requests per second: three incrd nodes over one Redis or Valkey, whichever is faster</text>
<text x="12" y="40" fill="#555">The dashed line is a tie. An orange tick is the goal.</text>
<path d="M%.0f %dV%d" stroke="#555" stroke-dasharray="4"/>
`, bottom+10, x(1), top-6, bottom)
	for i, c := range all {
		y := top + row*i
		svg += fmt.Sprintf(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, c.name)
		svg += fmt.Sprintf(`<rect x="%d" y="%d" width="%.0f" height="18" fill="#3b6fb6"/>`, left, y, x(c.ratio())-left)
		svg += fmt.Sprintf(`<path d="M%.0f %dv22" stroke="#e69f00" stroke-width="3"/>`, x(c.goal), y-2)
		svg += fmt.Sprintf("<text x=\"%.0f\" y=\"%d\">%.2f×</text>\n", x(max(c.ratio(), c.goal))+8, y+14, c.ratio())
	}
	if err := os.WriteFile(*plotFile, []byte(svg+"</svg>\n"), 0o644); err != nil {
		b.Fatal(err)
	}
}
