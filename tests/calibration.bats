#!/usr/bin/env bats
# What scientific TIFFs say about their samples: GeoTIFF, OME-TIFF, ImageJ and tifffile, and what --in-place would lose.

load formats

# Runs the Python on standard input, which makes its inputs with tifffile and checks the results with it.
check() {
    cat <(prelude) - | /usr/bin/python3 -
}

prelude() {
    cat <<'END'
import json, shutil, struct, subprocess
from xml.etree import ElementTree
import numpy as np
from tifffile import TiffFile, TiffWriter, imread, imwrite

def gpuimg(command, status=0):
    done = subprocess.run(['gpuimg', *command.split(), '--device', 'cpu'], capture_output=True, text=True)
    assert done.returncode == status, (command, done.stderr)
    return done.stderr

def run(steps, source='in.tif'):
    return gpuimg(f'{steps} {source} -f -o out.tif')

def equal(actual, expected):
    assert actual == expected, (actual, expected)

def tags(name='out.tif', page=0):
    with TiffFile(name) as tiff:
        return {tag.code: tag.value for tag in reversed(list(tiff.pages[page].tags))}

def series(name='out.tif'):
    with TiffFile(name) as tiff:
        return [(each.axes, each.shape) for each in tiff.series]

def noise(*shape, kind='u1'):
    return np.random.default_rng(1).integers(1, 250, shape).astype(kind)

def pages(name, planes, description, **options):
    with TiffWriter(name) as tiff:
        for i, plane in enumerate(planes):
            tiff.write(plane, description=None if i else description, metadata=None, **options)

def refused_in_place(name, *losses):
    before = open(name, 'rb').read()
    said = gpuimg(f'blur --in-place {name}', 1)
    assert all(loss in said for loss in losses) and open(name, 'rb').read() == before, said

def geo_keys(raster_type=1):
    return (34735, 'H', 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, raster_type, 3072, 0, 1, 32633))

GRID = [(33550, 'd', 3, (10, 20, 0)), (33922, 'd', 6, (2, 3, 0, 500000, 4000000, 0))]

def ome_xml(images, root='', after=''):
    return (f'<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'{root}>{images}{after}</OME>').encode()

def ome_image(inner, z=1, c=1, t=1, more='', number=0, after=''):
    return (f'<Image ID="Image:{number}"><Pixels ID="Pixels:{number}" DimensionOrder="XYZCT" Type="uint8" SizeX="8" '
            f'SizeY="6" SizeZ="{z}" SizeC="{c}" SizeT="{t}" {more}>{inner}</Pixels>{after}</Image>')

def ome(element, name='out.tif'):
    return [each.attrib for each in ElementTree.fromstring(tags(name)[270]).findall('.//{*}' + element)]

def imagej(name='out.tif'):
    with TiffFile(name) as tiff:
        return tiff.imagej_metadata
END
}

@test "a GeoTIFF's tags are kept, in either byte order and in place" {
    check <<'END'
more = [(34736, 'd', 1, 6378137.0), (34737, 's', 0, 'UTM 33|'), (42113, 's', 0, '0'), (50844, 'd', 92, (*range(92),))]
for order in '<>':
    imwrite('in.tif', noise(6, 8), byteorder=order, metadata=None, extratags=[*GRID, geo_keys(), *more])
    before = tags('in.tif')
    equal(run('convert'), '')
    assert 'nodata value, 0, were taken for data' in gpuimg('blur --in-place in.tif')
    for tag in 33550, 33922, 34735, 34736, 34737, 42113, 50844:
        equal(tags()[tag], before[tag])
        equal(tags('in.tif')[tag], before[tag])
END
}

@test "each pixel keeps its place on the earth, however the page is georeferenced, stored and moved" {
    check <<'END'
def locate(found, x, y, is_point):
    """The model's coordinates of a place, which counts from the corner of the first pixel."""
    x, y = (x - .5, y - .5) if is_point else (x, y)
    if 50844 in found:
        rpc = found[50844]
        return ((x - .5 + is_point / 2 - rpc[3]) / rpc[8] * np.array(rpc[53:55]) +
                (y - .5 + is_point / 2 - rpc[2]) / rpc[7] * np.array(rpc[13:15]))
    if 34264 in found:
        return (np.reshape(found[34264], (4, 4)) @ (x, y, 0, 1))[:2]
    ties = np.reshape(found[33922], (-1, 6))
    if 33550 in found:
        return ties[0, 3:5] + ((x, y) - ties[0, :2]) * found[33550][:2] * (1, -1)
    return (x, y, 1) @ np.linalg.solve(np.c_[ties[:, :2], (1, 1, 1)], ties[:, 3:5])

rpc = np.zeros(92)
rpc[[2, 3, 7, 8, 14, 32, 53, 72]] = 5, 7, 6, 9, 1, 1, 1, 1
forms = [GRID, [(34264, 'd', 16, (3, 1, 0, 100, 2, -4, 0, 200, 0, 0, 0, 0, 0, 0, 0, 1))],
         [(33922, 'd', 18, (0, 0, 0, 5, 6, 0, 9, 1, 0, 50, 8, 0, 2, 7, 0, 9, 70, 0))], [(50844, 'd', 92, rpc)]]
# A sample tells which pixel it is.
width = 18
numbers = np.arange(12 * width, dtype='u1').reshape(12, width)
names = []
for form, extra in enumerate(forms):
    for is_point in False, True:
        for turn in range(1, 9):
            names.append((f'{form}-{is_point}-{turn}.tif', is_point))
            imwrite(names[-1][0], numbers, metadata=None,
                    extratags=[*extra, geo_keys(1 + is_point), (274, 'H', 1, turn)])
# The middle one of three pixels has the centre of the pixel that replaces them.
for steps in 'convert', 'crop --box 9x6+2+1 + rotate --angle 90 + resize --filter nearest --width 2':
    gpuimg(f'{steps} -f --suffix= -o out/ ' + ' '.join(name for name, _ in names))
    for name, is_point in names:
        before, after = tags(name), tags('out/' + name)
        for (y, x), number in list(np.ndenumerate(imread('out/' + name)))[::5]:
            expected = locate(before, number % width + .5, number // width + .5, is_point)
            assert np.allclose(locate(after, x + .5, y + .5, is_point), expected, 0, 1e-6), (steps, name)
END
}

@test "a resized GeoTIFF keeps its simple form" {
    check <<'END'
imwrite('in.tif', noise(6, 8), metadata=None, extratags=[*GRID, geo_keys()])
run('resize --scale 0.5')
equal((tags()[33550], tags()[33922]), ((20, 40, 0), (0, 0, 0, 499980, 4000060, 0)))
END
}

@test "GDAL's items and nodata last while they are true" {
    check <<'END'
items = ''.join(f'<Item name="DESCRIPTION" sample="{i}" role="description">band {i}</Item>'
                f'<Item name="SCALE" sample="{i}" role="scale">{i}.5</Item>'
                f'<Item name="STATISTICS_MEAN" sample="{i}">9</Item>' for i in range(3))
imwrite('in.tif', noise(6, 8, 3, kind='u2'), photometric='minisblack', planarconfig='contig', metadata=None,
        extratags=[*GRID, (42113, 's', 0, '7'),
                   (42112, 's', 0, f'<GDALMetadata><Item name="SENSOR">a &amp; b</Item>{items}</GDALMetadata>')])

def left():
    return [(item.get('sample'), item.text) for item in ElementTree.fromstring(tags()[42112])]

run('convert')
equal(tags()[42112], tags('in.tif')[42112])
run('blur --channel 2')
equal((left(), tags()[42113]), ([(None, 'a & b'), ('0', 'band 2'), ('0', '2.5')], '7'))
for steps in 'invert', 'convert --depth 8':
    assert 'no nodata value' in run(steps) and 42113 not in tags()
    equal(left(), [(None, 'a & b'), ('0', 'band 0'), ('1', 'band 1'), ('2', 'band 2')])
END
}

@test "an OME description is made true of the result" {
    check <<'END'
stack = noise(3, 2, 6, 8, kind='u2')
imwrite('in.ome.tif', stack, byteorder='>', metadata={
    'axes': 'ZCYX', 'PhysicalSizeX': .25, 'PhysicalSizeY': 300, 'PhysicalSizeYUnit': 'nm', 'PhysicalSizeZ': 2,
    'SignificantBits': 12, 'Channel': {'Name': ['DAPI', 'α & β']}})
run('convert', 'in.ome.tif')
assert (imread('out.tif') == stack).all() and ome('Pixels')[0]['SignificantBits'] == '12'
assert 'UUID' not in tags()[270] and 270 not in tags(page=1)
run('resize --scale 0.5 + rotate --angle 90 + threshold', 'in.ome.tif')
equal(series(), [('ZCYX', (3, 2, 4, 3))])
pixels = ome('Pixels')[0]
equal([pixels.get(key) for key in 'Type SignificantBits PhysicalSizeX PhysicalSizeXUnit PhysicalSizeY PhysicalSizeZ'.split()],
      ['uint8', '8', '600', 'nm', '0.5', '2'])
equal(([channel['Name'] for channel in ome('Channel')], tags()[258]), (['DAPI', 'α & β'], 8))

with TiffWriter('in.ome.tif') as tiff:
    tiff.write(noise(2, 6, 8, 3), photometric='rgb', metadata={'axes': 'TYXS', 'PhysicalSizeX': 1})
    tiff.write(noise(2, 12, 16, kind='u2'), metadata={'axes': 'ZYX', 'PhysicalSizeX': 1})
run('grayscale + resize --width 4', 'in.ome.tif')
equal(series(), [('TYX', (2, 3, 4)), ('ZYX', (2, 3, 4))])
equal([(each['SizeC'], each['PhysicalSizeX']) for each in ome('Pixels')], [('1', '2'), ('1', '4')])
END
}

@test "each file of an OME set becomes a file of its own planes" {
    check <<'END'
def data(c, z):
    return (f'<TiffData FirstC="{c}" FirstZ="{z}" IFD="{1 - z}" PlaneCount="1">'
            f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>')

places = [(c, z) for c in range(2) for z in range(2)]
inner = ('<Channel ID="Channel:0" Name="red"/><Channel ID="Channel:1" Name="green"/>' +
         ''.join(data(c, z) for c, z in places) +
         ''.join(f'<Plane TheC="{c}" TheZ="{z}" TheT="0" ExposureTime="{c}{z}"/>' for c, z in places))
elsewhere = ome_image('<TiffData><UUID FileName="far.ome.tif">urn:uuid:9</UUID></TiffData>', number=1)
listed = '<Dataset ID="Dataset:0"><ImageRef ID="Image:0"/><ImageRef ID="Image:1"/></Dataset>'
planes = noise(2, 6, 8)
# A file is known by its UUID, whatever its name, or else by its name.
for name, root in ('renamed.ome.tif', 'UUID="urn:uuid:1"'), ('c1.ome.tif', ''):
    pages(name, planes, ome_xml(listed + ome_image(inner, z=2, c=2) + elsewhere, root))
    run('convert', name)
    assert (imread('out.tif') == planes[::-1]).all() and 'UUID' not in tags()[270] and '.tif' not in tags()[270]
    equal(series(), [('ZYX', (2, 6, 8))])
    equal([each['Name'] for each in ome('Channel')], ['green'])
    equal([(each['TheC'], each['ExposureTime']) for each in ome('Plane')], [('0', '10'), ('0', '11')])
    equal(ome('ImageRef'), [{'ID': 'Image:0'}])
    refused_in_place(name, 'OME set')

pages('part.ome.tif', planes, ome_xml('<BinaryOnly MetadataFile="all.companion.ome" UUID="urn:uuid:5"/>'))
assert 'in another file' in run('convert', 'part.ome.tif')
assert (imread('out.tif') == planes).all() and 'companion' not in tags()[270]
equal(series(), [('TYX', (2, 6, 8))])
refused_in_place('part.ome.tif', 'OME set')
END
}

@test "OME's regions follow the geometry, and its people and instruments stay" {
    check <<'END'
people = '<Experimenter ID="Experimenter:0" LastName="Hooke"/><Instrument ID="Instrument:0"><Microscope SerialNumber="7"/></Instrument>'
region = '<ROI ID="ROI:0"><Union><Point ID="Shape:0" X="4" Y="2"/></Union></ROI>'
text = ome_xml(people + ome_image('<TiffData/>', more='PhysicalSizeXUnit="µm"', after='<ROIRef ID="ROI:0"/>'), after=region)
pages('in.tif', noise(1, 6, 8), text.decode().encode('latin-1'))
run('crop --box 4x4+2+1 + resize --scale 2')
equal(ome('Transform'), [{'A00': '2', 'A01': '0', 'A02': '-4', 'A10': '0', 'A11': '2', 'A12': '-2'}])
equal((ome('Experimenter')[0]['LastName'], ome('Microscope')[0]['SerialNumber']), ('Hooke', '7'))
equal(ome('Pixels')[0]['PhysicalSizeXUnit'], 'µm')
END
}

@test "an OME description that is damaged, or built to exhaust memory, is replaced with a warning" {
    check <<'END'
good = ome_xml(ome_image('<TiffData/>', z=2))
entities = b''.join(b'<!ENTITY e%d "%s">' % (i + 1, b'&e%d;' % i * 10) for i in range(12))
for text in (good[:-30], ome_xml('<a>' * 50000 + '</a>' * 50000), ome_xml(ome_image('<TiffData/>', *[2 ** 31 - 1] * 3)),
             good.replace(b'<OME', b'<!DOCTYPE OME [<!ENTITY e0 "x">' + entities + b']><OME Creator="&e12;"')):
    pages('in.tif', noise(2, 6, 8), text)
    assert 'OME description is damaged' in run('convert')
    equal(series(), [('TYX', (2, 6, 8))])
    refused_in_place('in.tif', 'damaged OME description')
END
}

@test "a statistic takes each channel of a stack as a whole" {
    check <<'END'
ramp = np.arange(48, dtype='u1').reshape(6, 8)
stack = np.array([[ramp, ramp * 2 + 100], [ramp + 48, ramp * 2]])  # slices of channels
imwrite('imagej.tif', stack, imagej=True, metadata={'axes': 'ZCYX'})
imwrite('one-directory.tif', stack, imagej=True, truncate=True, metadata={'axes': 'ZCYX'})
imwrite('czt.ome.tif', stack, metadata={'axes': 'ZCYX'})
imwrite('zct.ome.tif', stack.swapaxes(0, 1), metadata={'axes': 'CZYX'})
for c in range(2):
    imwrite('channel.tif', np.vstack(stack[:, c]), metadata=None)
    run('normalize', 'channel.tif')
    expected = imread('out.tif')
    for name, axis in ('imagej.tif', 1), ('one-directory.tif', 1), ('czt.ome.tif', 1), ('zct.ome.tif', 0):
        run('normalize', name)
        assert (np.vstack(imread('out.tif').take(c, axis)) == expected).all(), name
END
}

@test "a channel of one page has its own statistic, and a thousand of them take little memory" {
    need_plain_build
    check <<'END'
frames = np.arange(1000 * 48, dtype='u2').reshape(1000, 6, 8)
imwrite('imagej.tif', frames, imagej=True, metadata={'axes': 'CYX'})
imwrite('in.ome.tif', frames, metadata={'axes': 'CYX'})
END
    for input in imagej.tif in.ome.tif; do
        # A histogram for each channel would take 500 MB.
        (limit_memory 300 && gpuimg normalize + threshold --device cpu -j 1 $input -f -o out.tif)
        gpuimg normalize + threshold --scope page $input -f -o expected.tif
        cmp out.tif expected.tif
    done
}

@test "a stack of very many channels keeps within --memory, and has the same statistics" {
    need_plain_build
    check <<'END'
stack = np.arange(2 * 800 * 48, dtype='u4').reshape(2, 800, 6, 8) * 7 % 65521
imwrite('in.tif', stack.astype('u2'), imagej=True, metadata={'axes': 'TCYX'})
run('normalize --clip 0 --memory 16M')
low, high = stack.min((0, 2, 3), keepdims=True), stack.max((0, 2, 3), keepdims=True)
assert abs(imread('out.tif') - (stack - low) * 65535.0 / (high - low)).max() <= .5
END
    # A histogram for each channel would take 400 MB.
    (limit_memory 300 && gpuimg normalize + threshold --device cpu -j 1 --memory 32M in.tif -f -o out.tif)
    gpuimg normalize + threshold --memory 8G -j 1 in.tif -o expected.tif
    cmp out.tif expected.tif
}

@test "the images of an OME file share a channel's statistic, even if each has one page of it" {
    check <<'END'
ramp = np.arange(48, dtype='u1').reshape(6, 8)
with TiffWriter('in.ome.tif') as tiff:
    for offset in 0, 100:
        tiff.write(np.array([ramp + offset, ramp]), metadata={'axes': 'CYX'})
run('threshold', 'in.ome.tif')
assert not imread('out.tif', series=0)[0].any() and imread('out.tif', series=1)[0].all()
END
}

@test "a stack of many pages takes time and memory in proportion" {
    need_plain_build
    check <<'END'
count = 10000
inner = ''.join(f'<TiffData IFD="{i}" FirstT="{i}"/>' for i in range(count))
imwrite('in.tif', noise(count, 6, 8), description=ome_xml(ome_image(inner, t=count)), metadata=None)
END
    # A copy of the description for each page would take 3 GB.
    (limit_memory 1000 && ulimit -t 20 && gpuimg invert --device cpu -j 1 in.tif -o out.tif)
    grep -qa 'PlaneCount="10000"' out.tif
}

@test "a page that is split from an OME-TIFF has what is said of it, and nothing that grows with the stack" {
    check <<'END'
def point(name, place=''):
    return f'<Point ID="Shape:{name}" X="1" Y="1" {place}/>'

def split(images, frames):
    listed = described = regions = ''
    for i in range(images):
        inner = '\n  <Channel Name="red"/>\n  <Channel Name="green"/>'
        links = f'<ROIRef ID="ROI:{i}"/>'
        track = point(i)
        for t in range(frames):
            for c in range(2):
                inner += f'\n  <TiffData IFD="{(i * frames + t) * 2 + c}" FirstC="{c}" FirstT="{t}"/>'
                inner += f'\n  <Plane TheZ="0" TheC="{c}" TheT="{t}" DeltaT="{i}{t}{c}"/>'
            links += f'\n <ROIRef ID="ROI:{i}:{t}"/>'
            regions += f'\n<ROI ID="ROI:{i}:{t}"><Union>' + point(f'lone{i}{t}', f'TheT="{t}"') + '</Union></ROI>'
            track += '\n  ' + point(f'track{i}{t}', f'TheT="{t}"')
        listed += f'\n <ImageRef ID="Image:{i}"/>'
        described += '\n' + ome_image(inner, c=2, t=frames, number=i, after=links)
        regions += f'\n<ROI ID="ROI:{i}"><Union>{track}</Union></ROI>'
    text = ome_xml(f'<Dataset ID="Dataset:0">{listed}</Dataset>{described}', after=regions)
    pages('in.tif', noise(images * frames * 2, 6, 8), text)
    gpuimg('convert --split in.tif -f -o out.tif')
    return f'out-{(frames + 2) * 2:03}.tif'  # the second image, frame and channel

name = split(2, 2)
equal(ome('ImageRef', name), [{'ID': 'Image:1'}])
equal([each['Name'] for each in ome('Channel', name)], ['green'])
equal(ome('Plane', name), [{'TheZ': '0', 'TheC': '0', 'TheT': '0', 'DeltaT': '111'}])
equal([each['ID'] for each in ome('ROIRef', name)], ['ROI:1', 'ROI:1:1'])
equal([each['ID'] for each in ome('Point', name)], ['Shape:lone11', 'Shape:1', 'Shape:track11'])
text = tags(name)[270]
equal(tags(split(5, 7))[270], text)

# A region that two images share goes with each of them, and with no other.
images = [ome_image(f'<TiffData IFD="{i}"/>', number=i, after='<ROIRef ID="ROI:0"/>' * (i < 2)) for i in range(3)]
pages('in.tif', noise(3, 6, 8), ome_xml(''.join(images), after=f'<ROI ID="ROI:0"><Union>{point(0)}</Union></ROI>'))
gpuimg('convert --split in.tif -f -o out.tif')
equal([len(ome('ROI', f'out-00{page}.tif')) for page in (1, 2, 3)], [1, 1, 0])
END
}

@test "the pages that are taken from an ImageJ stack keep their own labels" {
    check <<'END'
imwrite('in.tif', noise(9, 6, 8), imagej=True, metadata={'axes': 'TYX', 'Labels': list('abcdefghi'), 'Ranges': (1., 2.)})
for chosen, labels in ('1', 'a'), ('9', 'i'), ('2-3,6,8', 'bcfh'):
    run(f'convert --pages {chosen}')
    equal((''.join(imagej()['Labels']), imagej()['Ranges']), (labels, (1, 2)))
END
}

@test "an OME-TIFF's name keeps both parts of its extension" {
    picture a.ome.tif
    cp a.ome.tif b.OME.TIFF
    cp a.ome.tif c.ome.btf
    cp a.ome.tif .ome.tif
    gpuimg blur a.ome.tif b.OME.TIFF c.ome.btf .ome.tif -o same/
    equals "$(files_in same)" '.ome-blur.tif a-blur.ome.tif b-blur.OME.TIFF c-blur.ome.btf'
    gpuimg blur a.ome.tif --format png -o other/
    gpuimg blur a.ome.tif --format tiff -o other/
    equals "$(files_in other)" 'a-blur.ome.tiff a-blur.png'
}

@test "an ImageJ hyperstack keeps its axes, units, labels and tables, in pages that ImageJ can find" {
    check <<'END'
stack = noise(2, 3, 2, 5, 7, kind='u2')
said = {'unit': 'um', 'spacing': .7, 'finterval': 3, 'min': 5, 'max': 200, 'cf': 0, 'c0': 1, 'c1': 2, 'vunit': 'K',
        'Info': 'µ', 'Labels': [f'plane {i}' for i in range(12)], 'Ranges': (1., 2., 3., 4.), 'Properties': {'a': 'b'}}
tables = list(noise(2, 3, 256))
for order in '<>':
    imwrite('in.tif', stack, imagej=True, byteorder=order, resolution=((6153846, 1000000), (1000, 161)),
            metadata={'axes': 'TZCYX', 'LUTs': tables, **said})
    run('convert')
    assert (imread('out.tif') == stack).all() and np.array_equal(imagej()['LUTs'], tables)
    equal({key: imagej()[key] for key in said}, said)
    equal([tags()[tag] for tag in (259, 282, 283, 296)], [1, (3076923, 500000), (1000, 161), 1])

run('threshold')
equal((series(), tags()[258]), ([('TZCYX', stack.shape)], 8))
equal({'min', 'max', 'cf', 'c0', 'vunit', 'Ranges', 'Labels'} & set(imagej()), {'Labels'})
# ImageJ reads an uncompressed stack from its first page on, without looking at the other directories.
equal([tags(page=i)[273][0] - tags()[273][0] for i in range(12)], list(range(0, 12 * 35, 35)))
assert 'will not show the labels' in run('convert --compression small') and tags()[259] == 8

# Older versions of ImageJ ignore a predictor.
imwrite('in.tif', stack, imagej=True)
run('convert')
assert tags()[259] == 8 and 317 not in tags() and (imread('out.tif') == stack).all()
END
}

@test "ImageJ's scale, origin and regions follow the geometry" {
    check <<'END'
def region(kind, bounds, points=(), floats=(0, 0, 0, 0), subtype=0):
    header = struct.pack('>4shBx4hH4f14xh14x', b'Iout', 228, kind, *bounds, len(points) // 2, *floats, subtype)
    return header + struct.pack(f'>{len(points)}h', *points)

overlay = [region(0, (2, 4, 6, 8), (0, 4, 2, 0, 0, 4)), region(3, (0, 0, 0, 0), floats=(2, 2, 5, 4))]
imwrite('in.tif', noise(8, 12), imagej=True, resolution=(4, 5), resolutionunit='centimeter',
        metadata={'unit': 'cm', 'xorigin': 6, 'ROI': region(1, (2, 4, 6, 8)), 'Overlays': overlay})
run('crop --box 8x6+2+1 + resize --scale 2')
equal([tags()[tag] for tag in (282, 283, 296)], [(8, 1), (10, 1), 3])
equal((imagej()['xorigin'], imagej()['yorigin']), (8, -2))
equal(imagej()['ROI'], region(1, (2, 4, 10, 12), floats=(4, 2, 8, 8)))
equal(imagej()['Overlays'][0], region(0, (2, 4, 10, 12), (0, 8, 4, 0, 0, 8)))
equal(struct.unpack_from('>4f', imagej()['Overlays'][1], 18), (.5, 2.5, 6.5, 6.5))
run('rotate --angle 90')
equal((tags()[282], tags()[283], struct.unpack_from('>4h', imagej()['ROI'], 8)), ((5, 1), (4, 1), (4, 2, 8, 6)))

imwrite('in.tif', noise(8, 12), imagej=True, metadata={'ROI': region(1, (2, 4, 6, 8), subtype=1)})
assert 'would lose some of its ImageJ regions' in gpuimg('resize --scale 2 --in-place in.tif', 1)
gpuimg('blur --in-place in.tif')
END
}

@test "a stack's description that was copied to one of its pages claims no others" {
    check <<'END'
pages('in.tif', noise(1, 6, 8), 'ImageJ=1.54\nimages=6\nchannels=2\nslices=3\nunit=um\n', compression='zlib')
run('convert --compression none')
equal(tags()[270], 'ImageJ=1.54\nunit=um')
pages('in.tif', noise(1, 6, 8), ome_xml(ome_image('<TiffData/>', z=3, c=2)))
run('convert')
equal(series(), [('YX', (6, 8))])
END
}

@test "tifffile's shapes are made true, for each array of a file" {
    check <<'END'
with TiffWriter('in.tif') as tiff:
    tiff.write(noise(2, 2, 6, 8, 3), photometric='rgb', metadata={'note': {'shape': [1]}, 'axes': 'TZYXS'})
    tiff.write(noise(3, 6, 8), photometric='rgb', planarconfig='separate', metadata={'axes': 'SYX'})
    tiff.write(noise(2, 6, 8, 1), photometric='minisblack', metadata={'axes': 'ZYXS'}, description='by hand')
run('resize --scale 0.5')
equal(series(), [('TZYXS', (2, 2, 3, 4, 3)), ('SYX', (3, 3, 4)), ('ZYXS', (2, 3, 4, 1))])
equal((json.loads(tags()[270])['note'], tags(page=5)[270]), ({'shape': [1]}, 'by hand'))
gpuimg('threshold --in-place in.tif')
equal((series('in.tif'), tags('in.tif')[258]), ([('TZYX', (2, 2, 6, 8)), ('YX', (6, 8)), ('ZYXS', (2, 6, 8, 1))], 8))

stack = noise(5, 6, 8)
imwrite('in.tif', stack, truncate=True)
run('convert')
assert (imread('out.tif') == stack).all()
END
}

@test "a TIFF's description of its pages does not reach another format" {
    check <<'END'
imwrite('shaped.tif', noise(6, 8))
imwrite('imagej.tif', noise(6, 8), imagej=True)
imwrite('plane.ome.tif', noise(6, 8))
for name, mark in ('shaped.tif', b'shape'), ('imagej.tif', b'ImageJ='), ('plane.ome.tif', b'<OME'):
    for result in 'out.png', 'out.jpg', 'out.pgm':
        gpuimg(f'convert -f {name} -o {result}')
        gpuimg(f'convert -f {result} -o back.tif')
        assert mark not in open(result, 'rb').read() and 270 not in tags('back.tif'), (name, result)
END
}

@test "--in-place refuses a TIFF that holds more than its result would" {
    check <<'END'
page = noise(48, 64)
with TiffWriter('children.tif') as tiff:
    tiff.write(page, subifds=1, metadata=None)
    tiff.write(page[::2, ::2], subfiletype=1, metadata=None)
with TiffWriter('levels.tif') as tiff:
    for step in 1, 8, 16:
        tiff.write(page[::step, ::step], subfiletype=int(step > 1), metadata=None)
with TiffWriter('masked.tif') as tiff:
    tiff.write(page, metadata=None)
    tiff.write(page > 9, subfiletype=4, photometric='mask', metadata=None)
    tiff.write(page, metadata=None)
imwrite('tagged.tif', page, metadata=None, extratags=[(37724, 'B', 5, b'layer'), (65000, 'H', 1, 1)])
refused_in_place('children.tif', 'its smaller level')
refused_in_place('levels.tif', 'its smaller levels')
refused_in_place('masked.tif', 'its transparency mask')
assert 'transparency mask is left out' in run('blur', 'masked.tif')
refused_in_place('tagged.tif', 'its Photoshop layers', 'its TIFF tag 65000')
gpuimg('blur --in-place --force children.tif levels.tif masked.tif tagged.tif')
END
}

@test "--in-place takes an ordinary TIFF, with its thumbnail and its descriptive tags" {
    check <<'END'
carried = {254: 2, 285: 'cover', 297: (0, 1), 316: 'desk', 326: 3, 327: 1, 34908: 5, 34910: 60, 33000: 0}
kinds = {285: 's', 316: 's', 297: 'H', 327: 'H'}
extra = [(tag, kinds.get(tag, 'I'), np.size(value), value) for tag, value in carried.items() if tag != 254]
imwrite('fax.tif', noise(48, 64), subfiletype=2, metadata=None, extratags=[*extra, (281, 'H', 1, 249), (292, 'I', 1, 4)])
run('convert', 'fax.tif')
equal(tags()[281], 249)
with TiffWriter('gimp.tif') as tiff:
    tiff.write(noise(8, 512), subifds=1, metadata=None)
    tiff.write(noise(4, 256), subfiletype=1, metadata=None)
with TiffWriter('scan.tif') as tiff:
    for _ in range(2):
        tiff.write(noise(48, 64), metadata=None)
        tiff.write(noise(7, 10), subfiletype=1, metadata=None)
gpuimg('threshold --in-place fax.tif gimp.tif scan.tif')
equal({tag: tags('fax.tif')[tag] for tag in carried}, carried)
assert tags('fax.tif')[259] == 4 and 281 not in tags('fax.tif')
END
}

@test "a scientific mask of one bit is not inverted, and says that its values are scaled" {
    check <<'END'
mask = noise(6, 8) > 99
for options in {'metadata': None, 'extratags': [geo_keys(), *GRID]}, {'ome': True}:
    imwrite('in.tif', mask, photometric='minisblack', **options)
    assert 'scaled from a maximum of 1 to 255' in run('crop --box 5x4+1+2')
    assert np.array_equal(imread('out.tif'), mask[2:, 1:6] * 255)
for options in {'photometric': 'miniswhite'}, {'photometric': 'minisblack', 'metadata': None}:
    imwrite('in.tif', mask, **options)
    equal((run('convert'), tags()[259]), ('', 4))
END
}

@test "--in-place takes PixTIFF's thumbnail, and Photoshop's tag for layers while that holds none" {
    check <<'END'
def photoshop(name, order, *blocks):
    step = 1 if order == 'big' else -1
    data = b'Adobe Photoshop Document Data Block\0'
    for key, body in blocks:
        data += b'8BIM'[::step] + key[::step] + len(body).to_bytes(4, order) + body + bytes(-len(body) % 4)
    imwrite(name, noise(6, 8), byteorder={1: '>', -1: '<'}[step], metadata=None, extratags=[(37724, 7, len(data), data)])
for order in 'big', 'little':
    settings = (b'LMsk', bytes(range(14))), (b'Patt', b'')
    photoshop('flat.tif', order, (b'Layr', bytes(2)), *settings)
    gpuimg('blur --in-place flat.tif')
    photoshop(order + '.tif', order, *settings, (b'Lr16', (1).to_bytes(2, order) + bytes(40)))
    refused_in_place(order + '.tif', 'its Photoshop layers')
imwrite('scan.tif', noise(6, 8), metadata=None, extratags=[(34821, 'B', 9, b'thumbnail')])
gpuimg('blur --in-place scan.tif')
assert 34821 not in tags('scan.tif')
END
}

@test "an instrument's TIFF is refused by name, or read with word of what is left out" {
    check <<'END'
planes = noise(2, 6, 8)
slide = 'Aperio Image Library v12\n8x6 |MPP = 0.5'
pages('lsm.tif', planes, None, extratags=[(34412, 'B', 8, b'L\x49\x00\x04\0\0\0\0')])
pages('slide.tif', planes, slide)
assert 'Zeiss LSM is not supported' in gpuimg('blur lsm.tif', 1)
assert 'whole slide (Aperio) is not supported' in gpuimg('blur slide.tif', 1)

pages('in.tif', planes[:1], slide)
assert run('blur') == '' and tags()[270] == slide
assert 'old size and scale' in run('resize --scale 2') and 270 not in tags()

for name, description, options in (('ScanImage', 'state.acq.numberOfFrames=2', {}),
                                   ('ScanImage', None, {'software': 'SI.VERSION_MAJOR = 2020'}),
                                   ('FluoView', None, {'extratags': [(34362, 'd', 8, (0,) * 8)]}),
                                   ('Micro-Manager', None, {'extratags': [(51123, 's', 0, '{"Width": 8}')]})):
    pages('in.tif', planes, description, **options)
    assert f'{name} metadata is left out' in run('convert')
    with TiffFile('out.tif') as tiff:
        assert not tiff.is_scanimage and (tiff.asarray() == planes).all()
    refused_in_place('in.tif', name)
END
}

@test "a calibration is whole, or the file fails, whichever allocation does" {
    local name call
    check <<'END'
items = '<GDALMetadata><Item name="a">b</Item><Item name="STATISTICS_MEAN" sample="0">1</Item></GDALMetadata>'
imwrite('geo.tif', noise(6, 8), extratags=[*GRID, (42112, 's', 0, items)])
imwrite('imagej.tif', noise(2, 6, 8), imagej=True, metadata={'unit': 'um', 'Labels': ['a', 'b']})
pages('ome.tif', noise(2, 6, 8), ome_xml(ome_image('<TiffData/>', z=3)))
END
    for name in geo imagej ome; do
        gpuimg rotate --angle 90 --device cpu -f $name.tif -o clean.tif
        for ((call = 1; ; call++)); do
            if FAULT_ALLOCATION=$call "$BUILD/tests/gpuimg-faulty" rotate --angle 90 --device cpu -j 1 -f $name.tif \
                -o out.tif 2>said; then
                cmp out.tif clean.tif
            else
                grep -q '^gpuimg: .*memory' said
            fi
            grep -q 'allocation failed' said || break
        done
        ((call > 20))
    done
}
