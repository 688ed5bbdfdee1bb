// Package script runs Lua 5.1 scripts as Redis does, in a sandbox. A run is
// deterministic, counts its steps and its memory, shares nothing that can
// change with other runs, and never rounds an integer.
//
// gopher-lua parses a script, and this package turns the tree into closures.
// gopher-lua's own machine will not do: it gets `a, b = b, a` wrong, detaches
// closures from their variables at each caught error, cannot bound the work of
// one instruction, and has only floats. testdata/language.txt has cases.
package script

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// chunkName is what Redis calls a script in its errors.
const chunkName = "user_script"

// A Program is a compiled script. It never changes, so any number of runs may
// share it.
type Program struct {
	sha      string
	noWrites bool
	main     function
}

// SHA returns the name by which EVALSHA knows the program.
func (p *Program) SHA() string { return p.sha }

// NoWrites reports whether the script began with `#!lua flags=no-writes`. It is
// for the Host to refuse the writes.
func (p *Program) NoWrites() bool { return p.noWrites }

// SHA returns the SHA-1 of a script in lower-case hex, without compiling it.
func SHA(source []byte) string {
	sum := sha1.Sum(source)
	return hex.EncodeToString(sum[:])
}

// A CompileError says what is wrong with a script. Its text is one line, fit
// to follow "ERR ".
type CompileError struct{ text string }

func (e *CompileError) Error() string { return e.text }

func refuseSource(format, detail string) *CompileError {
	const maxDetailBytes = 200
	return &CompileError{oneLine(fmt.Sprintf(format, detail[:min(len(detail), maxDetailBytes)]))}
}

func syntaxError(line int, text string) *CompileError {
	return refuseSource("Error compiling script (new function): %s", position(line)+text)
}

// Compile takes time and memory in proportion to the size of the source, which
// it does not keep. Its error is a *CompileError.
func Compile(source []byte) (program *Program, err error) {
	if len(source) > MaxSourceBytes {
		return nil, &CompileError{fmt.Sprintf("script is longer than %d bytes; shorten it, and pass data in ARGV", MaxSourceBytes)}
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *CompileError:
			program, err = nil, cause
		default:
			program, err = nil, refuseSource("internal error in compiling a script: %s", fmt.Sprint(cause))
		}
	}()
	program = &Program{sha: SHA(source)}
	tree := parseSource(program.readShebang(source))
	c := compiler{library: sharedLibrary(), visible: map[string]*variable{}}
	program.main.prototype = c.prototype(&ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: tree})
	return program, nil
}

// readShebang returns the rest of the source, with its lines still in place.
func (p *Program) readShebang(source []byte) []byte {
	if !bytes.HasPrefix(source, []byte("#!")) {
		return source
	}
	end := bytes.IndexByte(source, '\n')
	if end < 0 {
		panic(&CompileError{"Invalid script shebang"})
	}
	words := strings.Fields(string(source[:end]))
	if words[0] != "#!lua" {
		panic(refuseSource("Unexpected engine in script shebang: %s", words[0]))
	}
	for _, option := range words[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			panic(refuseSource("Unknown lua shebang option: %s", option))
		}
		if flags == "" {
			continue
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				p.noWrites = true
			case "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys":
			default:
				panic(refuseSource("Unexpected flag in script shebang: %s", flag))
			}
		}
	}
	return source[end:]
}

func parseSource(source []byte) []ast.Stmt {
	tree, err := parse.Parse(bytes.NewReader(source), chunkName)
	if err == nil {
		return tree
	}
	fault, ok := errors.AsType[*parse.Error](err)
	if !ok {
		panic(err)
	}
	line, near := fault.Pos.Line, fault.Token
	if line == parse.EOF {
		line, near = 1+bytes.Count(source, []byte("\n")), "<eof>"
	}
	panic(syntaxError(line, fault.Message+" near '"+near+"'"))
}
