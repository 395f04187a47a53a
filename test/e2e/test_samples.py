"""What litefit reads from sample files, against what NumPy and Pillow read."""

import zipfile

import litefit
import numpy as np
import pytest
from PIL import Image, ImageOps
from support import Model

ORIENTATION = 0x0112


def read(shape, data, dtype=np.float32, **options):
    model = Model()
    model.output(model.input(shape, dtype, name="x"))
    samples = litefit.read_samples(bytes(model), data, **options)
    return [sample.inputs[0] for sample in samples]


@pytest.fixture
def photo(rng):
    return Image.fromarray(rng.integers(256, size=(37, 53, 3), dtype=np.uint8))


def assert_close(samples, images, tolerance=1):
    for sample, image in zip(samples, images, strict=True):
        difference = sample[0] - np.atleast_3d(image)
        assert np.abs(difference).max() <= tolerance
        assert abs(difference.mean()) < 0.1 * tolerance


def test_every_type_order_and_endianness(rng, tmp_path):
    values = rng.integers(2, size=(3, 2, 4, 5))
    codes = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
    arrays = [
        values.astype(end + code, order=order)
        for code in codes
        for end in "<>"
        for order in "CF"
    ]
    for index, array in enumerate(arrays):
        np.savez_compressed(tmp_path / f"{index}.npz", x=array)
    for dtype in np.float32, np.int32, np.bool_:
        samples = read([1, 2, 4, 5], tmp_path, dtype, mean=0)
        assert samples[0].dtype == dtype
        assert np.array_equal(np.concatenate(samples), np.concatenate(arrays))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_zip64_directory(save, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    values = rng.standard_normal((50, 8), np.float32)
    save(tmp_path / "d.npz", y=np.arange(50), x=values)
    assert np.array_equal(np.concatenate(read([1, 8], tmp_path / "d.npz")), values)


@pytest.mark.parametrize("size", [(20, 16), (53, 37), (90, 11)])
def test_image_modes_resize_as_in_pillow(size, photo, tmp_path):
    kinds = [(mode, "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    kinds += [(mode, "jpg") for mode in ("L", "RGB", "CMYK")]
    paths = [tmp_path / f"{index}.{end}" for index, (_, end) in enumerate(kinds)]
    for path, (mode, _) in zip(paths, kinds):
        photo.convert(mode).save(path, progressive=mode == "L")
    originals = [Image.open(path).convert("RGB") for path in paths]

    shape = [1, size[1], size[0], 3]
    assert_close(
        read(shape, tmp_path, mean=0),
        [image.resize(size, Image.BILINEAR) for image in originals],
    )
    assert_close(
        read(shape, tmp_path, mean=0, resize="crop"),
        [ImageOps.fit(image, size, Image.BILINEAR) for image in originals],
    )


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_exif_orientation(extension, photo, tmp_path):
    upright = []
    for code in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = code
        photo.save(path := tmp_path / f"{code}.{extension}", exif=exif)
        upright.append(ImageOps.exif_transpose(Image.open(path)))
    assert_close(read([1, -1, -1, 3], tmp_path, mean=0), upright)


def test_sixteen_bits_keep_their_precision(rng, tmp_path):
    values = rng.integers(1 << 16, size=(6, 7), dtype=np.uint16)
    Image.fromarray(values).save(tmp_path / "deep.png")
    assert_close(read([1, 6, 7, 1], tmp_path, mean=0), [values / 257], tolerance=1e-3)


def test_channels_layout_and_normalization(photo, tmp_path):
    photo.save(tmp_path / "a.png")
    mean, std = [10, 20, 30], [1, 2, 4]
    (sample,) = read([1, 3, 37, 53], tmp_path, mean=mean, std=std, channel_order="bgr")
    expected = (np.asarray(photo)[..., ::-1] - np.float32(mean)) / std
    assert np.array_equal(sample[0], expected.transpose(2, 0, 1))
    assert_close(read([1, 37, 53, 1], tmp_path, mean=0), [photo.convert("L")])
    assert_close(read([1, 37, 53, 3], tmp_path, np.uint8), [photo])


def test_stray_files_are_named(photo, tmp_path, capsys):
    photo.save(tmp_path / "good.JPEG")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "Thumbs.db").write_bytes(b"\0")
    assert len(read([1, 8, 8, 3], tmp_path, mean=0)) == 1
    messages = capsys.readouterr().err
    assert "empty.jpg" in messages
    assert "Thumbs.db" in messages


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png"])
@pytest.mark.parametrize("kept", [0.01, 0.6])
def test_a_cut_image_is_named(name, kept, photo, tmp_path):
    photo.save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(litefit.LitefitError, match=f"{name}.*remove or replace"):
        read([1, 8, 8, 3], tmp_path, mean=0)


def test_pixels_without_a_normalization_are_refused(photo, tmp_path):
    photo.save(tmp_path / "a.png")
    with pytest.raises(litefit.LitefitError, match="--mean and --std"):
        read([1, 8, 8, 3], tmp_path)


def test_photos_are_normalized_from_metadata(shared):
    model = shared / "corpus/tasks/mobilenet_v1_025_224/model.tflite"
    path = next((shared / "corpus/images/imagenet/calibration").glob("*.jpg"))
    (sample,) = litefit.read_samples(model, path)
    pixels = np.asarray(Image.open(path).convert("RGB"))
    np.testing.assert_allclose(sample.inputs[0][0], pixels / 127.5 - 1, atol=0.01)
