"""Captions as lecturers write them."""

LECTURE_TEX = [
    r"$\mathcal{L}(\boldsymbol{\theta}) = \frac{1}{2n} \sum_{i=1}^{n} \| \vec{y}_i - \hat{\mathbf{y}}_i \|_2^2$",
    r"$$J = -\frac{1}{m} \sum_{i=1}^{m} \left[ y^{(i)} \log \hat y^{(i)} + \lambda \lVert W \rVert^2 \right]$$",
    r"$\begin{pmatrix} a & b \\ c & d \end{pmatrix} \begin{bmatrix} x_1 \\ \vdots \\ x_n \end{bmatrix}^\top$",
    r"$f(x) = \begin{cases} x & \text{if } x > 0 \\ \alpha (e^x - 1) & \text{otherwise} \end{cases}$",
    r"$\operatorname{softmax}\left(\frac{QK^\top}{\sqrt{d_k}}\right) V \in \mathbb{R}^{n \times d}$",
    r"""\begin{align*}
      \delta^{L} &= \nabla_a C \odot \sigma'(z^L) \\[2pt]
      \frac{\partial C}{\partial w_{jk}} &\approx a_k \delta_j \\
    \end{align*}""",
    r"\[ \theta^* = \argmin_\theta \mathbb{E}_{x \sim \mathcal{D}} \big[ \ell(x \mid \theta) \big] \]",
    r"$\underbrace{\frac{\partial J}{\partial a} \cdot \frac{\partial a}{\partial z}}_{\delta} \overset{!}{=} 0$",
    r"$ \bm{w} := \bm{w} - \eta \frac{\hat m}{\sqrt{\hat v} + \epsilon} $ and \( \bar x \xrightarrow{f} \tilde x \)",
    r"$\left\lfloor \frac{n + 2p - k}{s} \right\rfloor + 1, \quad \left\langle u, v \right\rangle \binom{n}{k}$",
    r"$\left. \dfrac{df}{dx} \right|_{x=0} \left\{ \frac{\frac{a}{b}}{1 + \frac{1}{c}} \middle| \mathbb{1} \right\}^2$",
    r"$\sqrt[3]{\frac{2}{n_\text{in}}} \boxed{x * k} \lim\limits_{h \to 0} \prod_{\substack{i \\ j}} x \notin A$",
    r"$\textcolor{red}{\delta_j} = {\color{blue} \frac{1}{2} w} + x_\operatorname{in} \left( 1 \text{ at \eta}$",
]
