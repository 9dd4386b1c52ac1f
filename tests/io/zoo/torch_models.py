"""PyTorch models as tutorials and textbooks write them. Each entry of MODELS gives a model and an example."""

import math

import torch
from torch import nn
from torch.nn import functional as F


def images(*shape):
    return torch.randn(5, *shape)


def tokens(length, count=20):
    return torch.randint(0, count, (5, length))


class Quickstart(nn.Module):
    def __init__(self):
        super().__init__()
        self.flatten = nn.Flatten()
        self.stack = nn.Sequential(nn.Linear(784, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 10))

    def forward(self, x):
        return self.stack(self.flatten(x / 255))


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.fc1, self.fc2, self.fc3 = nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv1(x)), (2, 2))
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        x = x.view(x.size(0), -1)
        return self.fc3(F.relu(self.fc2(F.relu(self.fc1(x)))))


class Digits(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2, self.drop = nn.Conv2d(1, 4, 5), nn.Conv2d(4, 6, 5), nn.Dropout2d()
        self.fc1, self.fc2 = nn.Linear(96, 20), nn.Linear(20, 10)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.conv1(x), 2))
        x = F.relu(F.max_pool2d(self.drop(self.conv2(x)), 2)).view(-1, 96)
        return F.log_softmax(self.fc2(F.dropout(F.relu(self.fc1(x)), training=self.training)), dim=1)


def lazy_lenet():
    def stage(channels, **more):
        return nn.LazyConv2d(channels, 5, **more), nn.LazyBatchNorm2d(), nn.Sigmoid(), nn.AvgPool2d(2, 2)

    return nn.Sequential(
        *stage(6, padding=2),
        *stage(16),
        nn.Flatten(),
        nn.LazyLinear(30),
        nn.LazyBatchNorm1d(),
        nn.Sigmoid(),
        nn.LazyLinear(10),
    )


def vgg():
    def block(count, before, after):
        convolutions = [
            one
            for at in range(count)
            for one in (nn.Conv2d(after if at else before, after, 3, padding=1), nn.ReLU(True))
        ]
        return nn.Sequential(*convolutions, nn.MaxPool2d(3, 2, ceil_mode=True))

    head = nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 16), nn.ReLU(), nn.Dropout(), nn.Linear(16, 10)
    return nn.Sequential(block(1, 3, 4), block(2, 4, 6), block(2, 6, 8), *head)


class Inception(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.b1, self.b2_1, self.b2_2, self.b3 = (
            nn.Conv2d(c, 2, 1),
            nn.Conv2d(c, 2, 1),
            nn.Conv2d(2, 3, 3, padding=1),
            nn.Conv2d(c, 3, 1),
        )
        self.pool = nn.AvgPool2d(3, 1, 1)

    def forward(self, x):
        return torch.cat(
            (F.relu(self.b1(x)), F.relu(self.b2_2(F.relu(self.b2_1(x)))), F.relu(self.b3(self.pool(x)))), dim=1
        )


def googlenet():
    return nn.Sequential(
        nn.Conv2d(3, 8, 7, 2, 3),
        nn.MaxPool2d(3, 2, 1),
        Inception(8),
        Inception(8),
        nn.AdaptiveAvgPool2d((1, 1)),
        nn.Flatten(),
        nn.Linear(8, 10),
    )


class Residual(nn.Module):
    def __init__(self, before, after, stride):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        self.relu = nn.ReLU(inplace=True)
        self.downsample = nn.Conv2d(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        out = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        out += self.downsample(x)
        return self.relu(out)


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding="same"), nn.BatchNorm2d(4), nn.ReLU())
        self.layer1 = nn.Sequential(*(Residual(4, 4, 1) for _ in range(3)))
        self.layer2 = nn.Sequential(Residual(4, 8, 2), Residual(8, 8, 1))
        self.fc = nn.Linear(8, 10)

    def forward(self, x):
        return self.fc(self.layer2(self.layer1(self.stem(x))).mean((2, 3)))


class DenseBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(c), nn.ReLU(), nn.Conv2d(c, 2, 3, padding=1)) for c in (3, 5, 7)
        )

    def forward(self, X):
        for block in self.net:
            X = torch.cat((X, block(X)), dim=1)
        return X


class Mobile(nn.Module):
    """A depthwise convolution, and squeeze and excitation."""

    def __init__(self):
        super().__init__()
        self.depthwise, self.pointwise = (
            nn.Conv2d(4, 8, 3, padding=2, dilation=2, groups=4, padding_mode="reflect"),
            nn.Conv2d(8, 6, 1),
        )
        self.excite = nn.Sequential(nn.Linear(8, 2), nn.SiLU(), nn.Linear(2, 8), nn.Hardsigmoid())
        self.register_buffer("mean", torch.randn(1, 4, 1, 1))

    def forward(self, x):
        x = F.relu6(self.depthwise(x - self.mean))
        b, c, _, _ = x.size()
        return self.pointwise(x * self.excite(F.adaptive_avg_pool2d(x, 1).view(b, c)).view(b, c, 1, 1).expand_as(x))


class DoubleConv(nn.Sequential):
    def __init__(self, a, b):
        super().__init__(
            *(one for c in (a, b) for one in (nn.Conv2d(c, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU()))
        )


class UNet(nn.Module):
    def __init__(self, widths=(2, 4, 8)):
        super().__init__()
        self.down = nn.ModuleList(map(DoubleConv, (3, *widths), widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(c, c // 2, 2, 2) for c in widths[:0:-1])
        self.merge = nn.ModuleList(DoubleConv(c, c // 2) for c in widths[:0:-1])
        self.pool, self.out = nn.MaxPool2d(2), nn.Conv2d(widths[0], 2, 1)

    def forward(self, x):
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = self.pool(skips[-1])
        x = self.down[-1](x)
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return self.out(x)


def generator():
    first = nn.Linear(8, 4 * 3 * 3), nn.Unflatten(1, (4, 3, 3)), nn.Upsample(scale_factor=2)
    return nn.Sequential(
        *first,
        nn.ConvTranspose2d(4, 3, 4, 2, 1, bias=False),
        nn.BatchNorm2d(3),
        nn.LeakyReLU(0.2),
        nn.ConvTranspose2d(3, 1, 3, 2, 1, output_padding=1),
        nn.Tanh(),
    )


class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.mu, self.logvar = nn.Linear(36, 12), nn.Linear(12, 2), nn.Linear(12, 2)
        self.decoder = nn.Sequential(nn.Linear(2, 12), nn.ReLU(), nn.Linear(12, 36), nn.Sigmoid())

    def forward(self, x):
        h = F.relu(self.fc1(x.view(-1, 36)))
        mu, logvar = self.mu(h), self.logvar(h)
        std = torch.exp(0.5 * logvar)
        return self.decoder(mu + std * torch.randn_like(std)), mu, logvar


class Siamese(nn.Module):
    def __init__(self):
        super().__init__()
        self.tower = nn.Sequential(nn.Conv2d(1, 3, 3), nn.ReLU(), nn.Flatten(), nn.Linear(48, 5))
        self.out = nn.Linear(5, 1)

    def forward(self, left, right):
        return torch.sigmoid(self.out(torch.abs(self.tower(left) - self.tower(right))))


class Scratch(nn.Module):
    def __init__(self):
        super().__init__()
        self.W1, self.b1 = nn.Parameter(torch.randn(16, 8)), nn.Parameter(torch.randn(8))
        self.W2, self.b2 = nn.Parameter(torch.randn(8, 3)), nn.Parameter(torch.randn(3))

    def forward(self, X):
        H = torch.matmul(X.reshape((-1, 16)), self.W1) + self.b1
        return torch.max(H, torch.zeros_like(H)) @ self.W2 + self.b2


class TiedAutoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(6, 2)

    def forward(self, x):
        return F.linear(torch.tanh(self.encoder(x)), self.encoder.weight.t())


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.fc = nn.LSTM(3, 6, 2, batch_first=True, dropout=0.1), nn.Linear(6, 1)

    def forward(self, x):
        h0 = torch.zeros(2, x.size(0), 6).to(x.device)
        out, _ = self.lstm(x, (h0, torch.zeros_like(h0)))
        return self.fc(out[:, -1, :])


class Sentiment(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.gru, self.fc = (
            nn.Embedding(20, 5, padding_idx=0),
            nn.GRU(5, 4, 2, bidirectional=True),
            nn.Linear(8, 2),
        )

    def forward(self, text):
        _, hidden = self.gru(self.embedding(text.T))
        return self.fc(torch.cat((hidden[-2, :, :], hidden[-1, :, :]), dim=1))


class TextCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(20, 6), nn.Linear(8, 2)
        self.convs, self.pool = nn.ModuleList(nn.Conv1d(6, 4, k) for k in (2, 3)), nn.AdaptiveMaxPool1d(1)

    def forward(self, text):
        x = self.embedding(text).permute(0, 2, 1)
        return self.fc(torch.cat([torch.squeeze(F.relu(self.pool(conv(x))), dim=-1) for conv in self.convs], dim=1))


class Seq2Seq(nn.Module):
    def __init__(self):
        super().__init__()
        self.source, self.target = nn.Embedding(20, 4), nn.Embedding(20, 4)
        self.encoder, self.decoder, self.dense = nn.LSTM(4, 5), nn.LSTM(9, 5), nn.Linear(5, 20)

    def forward(self, source, target):
        outputs, state = self.encoder(self.source(source.t()))
        embedded = self.target(target.t())
        context = outputs[-1].repeat(embedded.shape[0], 1, 1)
        return self.dense(self.decoder(torch.cat((embedded, context), -1), state)[0]).swapaxes(0, 1)


class CharRNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.out = nn.RNN(20, 6, nonlinearity="relu", batch_first=True), nn.Linear(6, 20)

    def forward(self, x):
        y, _ = self.rnn(F.one_hot(x, 20).float())
        return self.out(y.reshape(-1, 6)).view(x.size(0), x.size(1), -1)


class Stepper(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.out = nn.LSTMCell(2, 4), nn.Linear(4, 1)

    def forward(self, x):
        state, outputs = None, []
        for item in x.unbind(1):
            state = self.cell(item, state)
            outputs.append(self.out(state[0]))
        return torch.stack(outputs, 1)


class Factors(nn.Module):
    def __init__(self):
        super().__init__()
        self.users, self.items = nn.Embedding(20, 3), nn.Embedding(20, 3)

    def forward(self, user, item):
        return (self.users(user) * self.items(item)).sum(1)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(20, 8), nn.Linear(8, 20)
        self.register_buffer("pe", torch.sin(torch.arange(30.0)[:, None] / torch.arange(1, 9))[None])
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 3)

    def forward(self, x):
        h = self.embedding(x) * math.sqrt(8) + self.pe[:, : x.size(1)]
        causal = nn.Transformer.generate_square_subsequent_mask(x.size(1))
        return self.head(self.encoder(h, mask=causal))


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(20, 8), nn.Linear(8, 20)
        self.transformer = nn.Transformer(8, 2, 1, 1, 16, batch_first=True, norm_first=True)

    def forward(self, source, target):
        padding = source == 19
        masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
        return self.head(self.transformer(self.embedding(source), self.embedding(target), **masks))


class SelfAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.proj = nn.Linear(8, 24), nn.Linear(8, 8)
        self.register_buffer("mask", torch.tril(torch.ones(12, 12)).view(1, 1, 12, 12))

    def forward(self, x):
        B, T, C = x.size()
        q, k, v = (one.view(B, T, 2, C // 2).transpose(1, 2) for one in self.qkv(x).split(C, dim=2))
        scores = (q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))).masked_fill(
            self.mask[:, :, :T, :T] == 0, float("-inf")
        )
        return self.proj((F.softmax(scores, dim=-1) @ v).transpose(1, 2).contiguous().view(B, T, C))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln1, self.attention, self.ln2 = nn.LayerNorm(8), SelfAttention(), nn.LayerNorm(8)
        self.mlp = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 8), nn.Dropout(0.1))

    def forward(self, x):
        x = x + self.attention(self.ln1(x))
        return x + self.mlp(self.ln2(x))


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(20, 8), nn.Embedding(12, 8)
        self.blocks, self.norm, self.head = nn.Sequential(Block(), Block()), nn.LayerNorm(8), nn.Linear(8, 20, False)
        self.head.weight = self.tokens.weight

    def forward(self, ids, targets=None):
        logits = self.head(self.norm(self.blocks(self.tokens(ids) + self.positions(torch.arange(ids.shape[1])))))
        return logits, None if targets is None else F.cross_entropy(logits.flatten(0, 1), targets.flatten())


class ViT(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.attention, self.head = (
            nn.Conv2d(3, 8, 4, 4),
            nn.MultiheadAttention(8, 2, batch_first=True),
            nn.Linear(8, 10),
        )
        self.cls_token, self.positions = nn.Parameter(torch.randn(1, 1, 8)), nn.Parameter(torch.randn(1, 5, 8))

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat((self.cls_token.expand(x.shape[0], -1, -1), x), 1) + self.positions
        looked, weights = self.attention(x, x, x)
        return self.head((x + looked)[:, 0]), weights


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.fc = nn.Embedding(20, 4), nn.LSTM(4, 5, batch_first=True), nn.Linear(5, 2)

    def forward(self, text, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(self.embedding(text), lengths, True, False)
        return self.fc(self.lstm(packed)[1][0][-1])


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.tags = nn.Embedding(20, 4), nn.LSTM(4, 5), nn.Linear(5, 3)

    def forward(self, sentence):
        out, _ = self.lstm(self.embedding(sentence).view(len(sentence), 1, -1))
        return F.log_softmax(self.tags(out.view(len(sentence), -1)), dim=1)


class Warp(nn.Module):
    def __init__(self):
        super().__init__()
        self.where = nn.Sequential(nn.Flatten(), nn.Linear(64, 6))
        self.what = nn.Sequential(nn.Conv2d(1, 4, 3), nn.GroupNorm(2, 4), nn.PReLU(), nn.Flatten(), nn.Linear(144, 10))

    def forward(self, x):
        return self.what(
            F.grid_sample(x, F.affine_grid(self.where(x).view(-1, 2, 3), x.size(), False), align_corners=False)
        )


class Resampler(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.up, self.pool = (
            nn.Conv2d(3, 2, 3),
            nn.Upsample(None, 2, "bilinear", True),
            nn.AdaptiveAvgPool2d(5),
        )

    def forward(self, x):
        y = self.pool(self.up(self.conv(x)))
        return F.normalize(torch.add(y, F.interpolate(x[:, :2], (5, 5)), alpha=2).flatten(1))


def video():
    return nn.Sequential(
        nn.Conv3d(1, 2, 3), nn.BatchNorm3d(2), nn.ReLU(), nn.MaxPool3d(2), nn.Flatten(), nn.Linear(16, 3)
    )


MODELS = {
    "quickstart": lambda: (Quickstart(), 255 * images(1, 28, 28)),
    "lenet": lambda: (LeNet(), images(1, 32, 32)),
    "digits": lambda: (Digits(), images(1, 28, 28)),
    "lazy_lenet": lambda: (lazy_lenet(), images(1, 28, 28)),
    "vgg": lambda: (vgg(), images(3, 32, 32)),
    "googlenet": lambda: (googlenet(), images(3, 24, 24)),
    "resnet": lambda: (ResNet(), images(3, 8, 8)),
    "densenet": lambda: (DenseBlock(), images(3, 6, 6)),
    "mobile": lambda: (Mobile(), images(4, 7, 7)),
    "unet": lambda: (UNet(), images(3, 8, 8)),
    "generator": lambda: (generator(), images(8)),
    "vae": lambda: (VAE(), images(1, 6, 6)),
    "siamese": lambda: (Siamese(), (images(1, 6, 6), images(1, 6, 6))),
    "scratch": lambda: (Scratch(), images(4, 4)),
    "tied_autoencoder": lambda: (TiedAutoencoder(), images(6)),
    "forecaster": lambda: (Forecaster(), images(7, 3)),
    "sentiment": lambda: (Sentiment(), tokens(9)),
    "text_cnn": lambda: (TextCNN(), tokens(9)),
    "seq2seq": lambda: (Seq2Seq(), (tokens(7), tokens(7))),
    "char_rnn": lambda: (CharRNN(), tokens(8)),
    "stepper": lambda: (Stepper(), images(4, 2)),
    "factors": lambda: (Factors(), (tokens(1)[:, 0], tokens(1)[:, 0])),
    "encoder": lambda: (Encoder(), tokens(9)),
    "translator": lambda: (Translator(), (tokens(8), tokens(6))),
    "gpt": lambda: (GPT(), tokens(12)),
    "vit": lambda: (ViT(), images(3, 8, 8)),
    "resampler": lambda: (Resampler(), images(3, 6, 8)),
    "packed": lambda: (Packed(), (tokens(6), torch.tensor([6, 3, 2, 5, 1]))),
    "tagger": lambda: (Tagger(), tokens(7)[0]),
    "warp": lambda: (Warp(), images(1, 8, 8)),
    "video": lambda: (video(), images(1, 6, 6, 6)),
}
# What tfmini can only draw, with words of its refusal.
REFUSED = {"packed": "pack|sort", "warp": "affine_grid", "video": "'0' .Conv3d"}
