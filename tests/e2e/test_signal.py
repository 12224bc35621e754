"""Fourier transforms against NumPy's, and windows and the mel matrix against ONNX Runtime."""

import numpy as np
from nodes import node_case, node_model
from support import batch, case, parse, random


def to_complex(x):
    return x[..., 0] + (1j * x[..., 1] if x.shape[-1] == 2 else 0)


def to_parts(z, like):
    return np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], -1).astype(like.dtype)


def dft(x, length=None, axis=1, inverse=0, onesided=0):
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    signal = to_complex(x.astype(np.float64))
    expected = to_parts(transform(signal, length, axis), x)
    atol = (2e-6 if x.dtype == np.float32 else 1e-13) * float(abs(expected).max())
    settings = {"constants": [length, axis], "inverse": inverse, "onesided": onesided}
    return node_case("DFT", [x], expected=[expected], rtol=0, atol=atol, **settings)


def spectrogram(signal, window):
    frames = np.lib.stride_tricks.sliding_window_view(signal[..., 0], len(window), 1)[:, ::160]
    return [to_parts(np.fft.rfft(frames * window), signal)]


def mel(bands, length, rate, low, high):
    model = parse(
        "g (int64 rate, float low, float high) => (float[?, ?] y) { y = MelWeightMatrix(bands, n, rate, low, high) }",
        bands=bands,
        n=length,
    )
    return case(model, inputs={"rate": rate, "low": np.float32(low), "high": np.float32(high)})


PHASE = """g (float[2, 4, 1] x) => (float[2, 3] y) {
    bins = DFT<onesided = 1>(x)
    a = Gather<axis = 2>(bins, real)
    b = Gather<axis = 2>(bins, imaginary)
    ratio = Div(b, a)
    y = Atan(ratio)
}"""
STFT = "g (float[2, n, 1] x, float[400] w) => (float[2, ?, 201, 2] y) { y = STFT(x, step, w) }"

test_transforms = batch(
    {
        "complex": dft(random(3, 60, 2)),
        "real, padded": dft(random(17, 100, 1), 128, onesided=1),
        "real, cut, both sides": dft(random(10, 2, 3, 1), 6, axis=0),
        "one sample": dft(random(2, 1, 1)),
        "large prime": dft(random(2, 251, 1), onesided=1),
        "inverse of a large prime": dft(random(1, 2 * 67, 2), inverse=1),
        "inverse": dft(random(2, 21, 2, dtype=np.float64), inverse=1),
        "inverse real": dft(random(2, 9, 2), inverse=1, onesided=1),
        "inverse real, odd": dft(random(2, 9, 2), 15, inverse=1, onesided=1),
        "frames of any length": case(
            parse(STFT, step=160),
            *("--dim", "n=400..2000"),
            inputs=[{"x": random(2, samples, 1)} for samples in (400, 559, 560, 2000)],
            expected=spectrogram,
        ),
        "signal below one frame": case(
            parse(STFT, step=160), "--dim", "n=1..500", inputs={"x": random(2, 399, 1)}, status="shape_mismatch"
        ),
        "frames without a window": node_case(
            "STFT",
            [random(1, 40, 2)],
            constants=[3, None, 8],
            onesided=0,
            expected=lambda x: [
                to_parts(np.fft.fft(np.lib.stride_tricks.sliding_window_view(to_complex(x), 8, 1)[:, ::3]), x)
            ],
        ),
        "phase of empty bins": case(
            parse(PHASE, real=0, imaginary=1),
            inputs={"x": np.float32([[1, 1, 1, 1], [1, 2, 4, 8]])[..., None]},
            expected=[np.float32([[0, 0, 0], [0, np.arctan(6 / -3), 0]])],
        ),
        "mel": mel(40, 512, 16000, 20, 7600),
        "mel with narrow bands": mel(30, 32, 8000, 0, 4000),
    }
    | {
        f"{name} {periodic}": case(node_model(f"{name}Window", [], constants=[11], periodic=periodic), atol=1e-6)
        for name, periodic in (("Hann", 1), ("Hamming", 0), ("Blackman", 1))
    }
)
