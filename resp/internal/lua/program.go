// Package lua runs Lua 5.1 scripts as Redis does, in a sandbox. A run is deterministic, counts its steps and its
// memory, shares nothing that can change with other runs, and never lets a rounded integer out.
//
// gopher-lua compiles and runs a script, after rewrite.go has replaced its operators with calls that are exact and
// bounded. Its library is used where it can be bounded and agrees with Redis.
package lua

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// chunkName is what Redis calls a script in its errors.
const chunkName = "user_script"

// A Program is a compiled script. It never changes, so any number of runs may share it.
type Program struct {
	sha      string
	noWrites bool
	main     *lua.FunctionProto
	// registers is the largest frame of any of the program's functions. A call clears the whole frame, which makes
	// calls dearer.
	registers int
	bytes     int
}

// Bytes is about how much memory the program keeps.
func (p *Program) Bytes() int { return p.bytes }

// SHA returns the name by which EVALSHA knows the program.
func (p *Program) SHA() string { return p.sha }

// NoWrites reports whether the script began with `#!lua flags=no-writes`. It is for the Host to refuse the writes.
func (p *Program) NoWrites() bool { return p.noWrites }

// SHA returns the SHA-1 of a script in lower-case hex, without compiling it.
func SHA(source []byte) string {
	sum := sha1.Sum(source)
	return hex.EncodeToString(sum[:])
}

// A CompileError says what is wrong with a script. Its text is one line, fit to follow an error code.
type CompileError struct {
	text string
	// OverLimit means that the script may be sound, but is longer than MaxSourceBytes.
	OverLimit bool
}

func (e *CompileError) Error() string { return e.text }

func refuseSource(format, detail string) *CompileError {
	const maxDetailBytes = 200
	return &CompileError{text: oneLine(fmt.Sprintf(format, detail[:min(len(detail), maxDetailBytes)]))}
}

func syntaxError(line int, text string) *CompileError {
	return refuseSource("Error compiling script (new function): %s", position(line)+text)
}

// Compile does not keep the source. Its error is a *CompileError.
func Compile(source []byte) (program *Program, err error) {
	if len(source) > MaxSourceBytes {
		return nil, &CompileError{fmt.Sprintf("script is longer than %d bytes; shorten it, and pass data in ARGV", MaxSourceBytes), true}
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
	program = &Program{sha: SHA(source), bytes: 2 * len(source)} // for the names and strings
	tree := parseSource(program.readShebang(source))
	chunk, err := lua.Compile(rewrite(tree), chunkName)
	if fault, ok := errors.AsType[*lua.CompileError](err); ok {
		return nil, syntaxError(max(1, fault.Line), fault.Message)
	}
	program.main = chunk.FunctionPrototypes[0]
	program.inspect(program.main)
	return program, nil
}

func (p *Program) inspect(f *lua.FunctionProto) {
	if len(f.DbgCalls) > maxConstants {
		// An error would search them all for the name of a function.
		f.DbgCalls = nil
	}
	p.registers = max(p.registers, int(f.NumUsedRegisters))
	if len(f.DbgUpvalues) > maxUpvalues {
		panic(syntaxError(f.LineDefined, "function has too many upvalues"))
	}
	p.bytes += compact(f)
	for _, inner := range f.FunctionPrototypes {
		p.inspect(inner)
	}
}

// compact frees the spare capacity of a function's lists, for which the compiler allows 14 KiB even if the function is
// empty. The result is about how much memory the function keeps, without its inner functions.
func compact(f *lua.FunctionProto) (bytes int) {
	// gopher-lua also has a private list of the constants, with room for at least 32.
	const functionBytes, constantBytes, localBytes = 256 + 32*valueBytes, 3 * valueBytes, 32
	bytes = functionBytes + trim(&f.Code) + trim(&f.Constants) + trim(&f.FunctionPrototypes) +
		trim(&f.DbgSourcePositions) + trim(&f.DbgLocals) + trim(&f.DbgCalls) + trim(&f.DbgUpvalues)
	return bytes + len(f.Constants)*constantBytes + len(f.DbgLocals)*localBytes
}

// trim replaces a list with a copy that has no spare capacity, and returns the copy's size in bytes.
func trim[T any](list *[]T) int {
	*list = append([]T(nil), *list...)
	return cap(*list) * int(reflect.TypeFor[T]().Size())
}

// readShebang returns the rest of the source, with its lines still in place.
func (p *Program) readShebang(source []byte) []byte {
	if !bytes.HasPrefix(source, []byte("#!")) {
		return source
	}
	end := bytes.IndexByte(source, '\n')
	if end < 0 {
		panic(&CompileError{text: "Invalid script shebang"})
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
