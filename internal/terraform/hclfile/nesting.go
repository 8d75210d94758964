package hclfile

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// checkDepth keeps the recursive parsers within their stack. A cheap byte count
// passes nearly every file; the rest are lexed, so that strings do not count.
func checkDepth(path string, text []byte) error {
	if err := checkNesting(path, text); err != nil {
		return err
	}
	return checkOperators(path, text)
}

func checkNesting(path string, text []byte) error {
	line := tooDeepAt(text)
	if line == 0 {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(text[:min(len(text), 1<<20)], path, hcl.InitialPos)
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen,
			hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth--
		}
		if depth > MaxNesting {
			return ErrorAt(token.Range, nestingReason, MaxNesting)
		}
	}
	if len(text) > 1<<20 {
		return ErrorAt(hcl.Range{Filename: path, Start: hcl.Pos{Line: line}}, nestingReason, MaxNesting)
	}
	return nil
}

const nestingReason = "brackets nest deeper than the limit of %d; move parts into locals"

// tooDeepAt is the line on which open brackets first pass MaxNesting, or 0.
func tooDeepAt(text []byte) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '(', '[', '{':
			depth++
			if depth > MaxNesting {
				return bytes.Count(text[:i], []byte("\n")) + 1
			}
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return 0
}

// checkOperators is checkNesting for a chain of operators, which nests without brackets.
func checkOperators(path string, text []byte) error {
	end := longChainEnd(text)
	if end == 0 {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(text[:end], path, hcl.InitialPos)
	chain := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			chain = 0
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr:
			chain++
		}
		if chain > MaxOperators {
			return ErrorAt(token.Range, "an expression has more than the limit of %d operators; move parts into locals", MaxOperators)
		}
	}
	return nil
}

// longChainEnd is the offset by which one value has so many bytes of operators,
// at two for && and ||, that it may pass MaxOperators; or 0.
func longChainEnd(text []byte) int {
	chain := 0
	for i, c := range text {
		switch c {
		case ',', '=':
			chain = 0
		case '!', '-', '+', '*', '/', '%', '?', '&', '|':
			chain++
			if chain > 2*(MaxOperators+1) {
				return i
			}
		}
	}
	return 0
}
