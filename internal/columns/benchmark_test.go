package columns

import "testing"

// benchmark times both ways, beside the standard format's zstd.
func benchmark(b *testing.B, stream []byte) {
	cut := segments(stream, segmentSize)
	for _, codec := range []struct {
		name string
		encoder
		decoder
	}{
		{"plain", zstdEncoder(plainWindow), zstdDecoder()},
		{"columns", newEncoder(), newDecoder()},
	} {
		frame := encode(b, codec, nil, cut)
		b.Run("encode/"+codec.name, func(b *testing.B) {
			b.SetBytes(int64(len(stream)))
			b.ReportAllocs()
			for b.Loop() {
				frame = encode(b, codec, frame[:0], cut)
			}
			b.ReportMetric(float64(len(frame)), "bytes")
		})
		b.Run("decode/"+codec.name, func(b *testing.B) {
			b.SetBytes(int64(len(stream)))
			b.ReportAllocs()
			for b.Loop() {
				if err := drain(codec, frame, func([]byte) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkFormats(b *testing.B) {
	rows := generate(100000, order)
	for _, format := range formats {
		b.Run(format.name, func(b *testing.B) { benchmark(b, format.write(rows)) })
	}
}
