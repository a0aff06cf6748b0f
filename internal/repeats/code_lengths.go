package repeats

// The instructions, as they are listed in codeLengths.
const (
	isEnd    = string(rune(symbolEnd))
	isNull   = string(rune(symbolNull))
	isPrefix = string(rune(symbolPrefix))
	isSuffix = string(rune(symbolSuffix))
	isRun    = string(rune(symbolRun))
	isRaw    = string(rune(symbolRaw))
	isInt16  = string(rune(symbolInt16))
	isInt32  = string(rune(symbolInt32))
	isInt64  = string(rune(symbolInt64))
	isEscape = string(rune(symbolEscape))
)

// between lists the symbols from first to last.
func between(first, last rune) (symbols string) {
	for s := first; s <= last; s++ {
		symbols += string(s)
	}
	return symbols
}

// codeLengths is the fixed code, and is part of the wire format. For each
// context it lists the symbols, one to a rune, by the bits in their codes.
//
// The lengths are Huffman's for a mix of integers, decimals, timestamps, UUIDs,
// hashes, names, e-mail addresses, URLs, JSON, SQL, binary numerics, and prose
// in English and seven other languages.
var codeLengths = [contextCount][maxCodeBits + 1]string{
	atValue: {
		2: " ",
		3: "01" + isInt16,
		4: "\x00" + isInt32,
		5: "'",
		6: "234S" + isInt64 + isEscape,
		7: "56789A" + isEnd + isRaw,
		8: "-=CDNTWabcdefpst",
	},
	atField: {
		3: "12",
		4: "3" + isNull + isInt32 + isInt64,
		5: "045678" + isRaw,
		6: "9ft" + isInt16 + isEscape,
		7: "\x00-ASchi{" + isEnd,
		8: "BCDEFGHIJKLMNOPRTUVWabdenoprsu\u00d0\u00e3\u00e5\u00e6",
	},
	atFieldBelow: {
		2: isSuffix,
		4: "1" + isNull + isPrefix + isInt32 + isInt64,
		5: "234" + isRaw,
		6: "056789" + isInt16 + isEscape,
		7: "-ft{" + isEnd,
		8: "\x00ABCDEFGHIJKLMNOPRSTUVWabcdeinoprs\u00d0\u00e3\u00e5\u00e6",
	},
	afterDigit: {
		2: isEnd,
		4: "01234567",
		5: "-.89:",
		6: " +",
		7: "," + isSuffix + isEscape,
		8: "\"'@abcdef}",
	},
	afterSeparator: {
		2: "01",
		3: "23",
		4: "45",
		5: "679",
		6: "8",
		7: isEscape,
		8: " i",
	},
	inHex: {
		4: "-0145689abcdef",
		5: "237",
		6: isEnd,
		7: isEscape,
		8: "'" + isSuffix,
	},
	inUpperHex: {
		4: "0123456789ABCDE",
		5: "F",
		6: isEnd + isEscape,
	},
	afterVowel: {
		3: "nrt",
		4: "dlms",
		5: " aco" + isEnd,
		6: "\"befgipu" + isEscape,
		7: ".vx",
		8: "\x00',-/@_hjkqwyz",
	},
	afterSonorant: {
		3: "ae",
		4: " dgiost",
		5: "cly" + isEnd,
		6: "\"._pu" + isEscape,
		7: ",fkmnrv",
		8: "')-/@bhjw\u00c3",
	},
	afterConsonant: {
		3: "ei",
		4: " ahot" + isEnd,
		5: "\"_lprsu",
		6: "./my" + isEscape,
		7: ":c",
		8: "\x00',-123@bdfgjknw",
	},
	afterCapital: {
		4: " E" + isEnd,
		5: "-AILNORSTaeio",
		6: "CDFGHMPUnru" + isEscape,
		7: ",1BJKVWchlpst",
		8: "\x00\"'().023456789;XYbdfgkmqvwxy\u00c3",
	},
	afterSpace: {
		3: "\"",
		4: "01t",
		5: "'2aio",
		6: "ACIPRSTbcdfmpsw{" + isEscape,
		7: "34BDEFLMNOW[elnr" + isEnd + isRun,
		8: "$&(*-/56789:=GHUVXY_ghuvxy|\u00d0\u00d1\u00eb\u00ec\u00ed",
	},
	afterQuote: {
		2: ":",
		3: ",",
		4: "t",
		5: ".2cins}" + isEnd,
		6: " adehpr" + isEscape,
		7: "]bflmou",
		8: ")0134567@ABCDEGHILMNOPRSTU^gkqvwxy",
	},
	afterComma: {
		1: " ",
		3: "/",
		4: "12",
		5: "34" + isEnd + isEscape,
		6: "05678",
		7: "9=",
		8: "\x00:<cjmst",
	},
	afterPunctuation: {
		4: " \"acgi" + isEnd,
		5: ",/1enost" + isEscape,
		6: "023jmpr",
		7: "456bdflw}",
		8: "\x00&)*-.789ACJPST]_hkquvxy{\u00d0",
	},
	afterZero: {
		1: "\x00",
		4: "\x01\x02\x03" + isEscape,
		5: "\x04",
		6: "\x08" + isEnd + isRun,
		7: "\x06",
		8: "\x05\x07\x09\x10\x14\x17\x19\x1b@ABCEFGHIKLMOPQRTUV[\\]`abcdefinpst",
	},
	afterControl: {
		1: "\x00",
		3: isEscape,
		4: "\u00ff" + isEnd,
		6: "\x13\u00a0\u00a4\u00bd",
		7: "\x0c",
		8: "\x01\x02\x03\x04\x05\x06\x07\x08\x09\n\x0b\x0d\x0e\x0f\x10\x11\x12\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f !\"#$%&'acinrst\u00b6\u00c1",
	},
	afterLead: {
		4: "\u0083\u00ff",
		5: "\x00\u0080\u0081\u0082\u00b0\u00b8\u00bd\u00be",
		6: "\u0085\u0088\u008a\u008b\u008c\u008f\u0095\u0096\u009c\u009d\u00a1\u00a7\u00a9" + between(0xb2, 0xb5) + "\u00b7" + between(0xb9, 0xbc),
		7: "\u0084\u0086\u0087\u0089\u008d\u008e" + between(0x90, 0x94) + between(0x97, 0x9b) + "\u009e\u009f\u00a0" + between(0xa2, 0xa6) + "\u00a8" + between(0xaa, 0xaf) + "\u00b1\u00b6\u00bf" + isEnd + isEscape,
	},
	afterContinuation: {
		3: "\u00d0",
		4: "\u00d1\u00e3" + isEnd,
		5: " \u00e5\u00e6",
		6: "\x00\u0094\u00b3\u00bc\u00e7\u00e8\u00eb\u00ec" + isEscape,
		7: "\u0080\u0081\u0083\u0084\u0086" + between(0x88, 0x8c) + "\u0090\u0091\u0095\u0097\u0098\u009a\u009c\u009e" + between(0xa0, 0xa6) + between(0xa8, 0xac) + "\u00af\u00b0\u00b4" + between(0xb7, 0xba) + "\u00be\u00bf\u00e4\u00e9",
		8: "\n-aelnrst\u0082\u0085\u0087\u008d\u008e\u008f\u0092\u0093\u0096\u0099\u009b\u009d\u009f\u00a7\u00ad\u00ae\u00b1\u00b2\u00b5\u00b6\u00bb\u00bd\u00ea\u00ed\u00ff",
	},
}
